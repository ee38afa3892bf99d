//! Estimates how fast the counter runs, against the monotonic clock.

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The counter and the monotonic clock, read at one moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClockPair {
    pub(super) counter: u64,
    pub(super) nanos: i64,
}

#[derive(Debug)]
pub(super) struct Rate {
    /// The start of the interval that is being measured.
    base: ClockPair,
    last: ClockPair,
    ticks_per_second: u64,
    /// The length of the interval that gave the estimate.
    measured_over: i64,
}

impl Rate {
    /// A first estimate, unless the counter is implausibly slow or fast.
    pub(super) fn between(base: ClockPair, last: ClockPair) -> Option<Self> {
        let ticks_per_second = slope(base, last)?;
        let rate = Self { base, last, ticks_per_second, measured_over: last.nanos - base.nanos };
        (1_000_000..16 * NANOS_PER_SECOND).contains(&ticks_per_second).then_some(rate)
    }

    /// Takes the rate that the firmware states, if the estimate is close to it. Measuring a slow
    /// counter that precisely takes about a second.
    pub(super) fn or_stated(self, stated: Option<u64>) -> Self {
        match stated.filter(|&stated| self.is_near(stated)) {
            Some(ticks_per_second) => {
                Self { ticks_per_second, measured_over: NANOS_PER_SECOND.cast_signed(), ..self }
            }
            None => self,
        }
    }

    pub(super) fn ticks_per_second(&self) -> u64 {
        self.ticks_per_second
    }

    pub(super) fn refine(&mut self, now: ClockPair) {
        if now.nanos - self.last.nanos < 1_000_000 {
            return;
        }
        let is_steady = slope(self.last, now).is_some_and(|step| self.is_near(step));
        self.last = now;
        if !is_steady {
            // Across a suspend or a migration, one clock ran on and the other did not.
            self.base = now;
        } else if now.nanos - self.base.nanos >= self.measured_over {
            self.measured_over = now.nanos - self.base.nanos;
            self.ticks_per_second = slope(self.base, now).unwrap_or(self.ticks_per_second);
        }
    }

    fn is_near(&self, rate: u64) -> bool {
        rate.abs_diff(self.ticks_per_second) < self.ticks_per_second / 100
    }
}

fn slope(from: ClockPair, to: ClockPair) -> Option<u64> {
    let ticks = u128::from(to.counter.checked_sub(from.counter)?);
    let nanos = u128::try_from(to.nanos - from.nanos).ok()?;
    u64::try_from((ticks * u128::from(NANOS_PER_SECOND)).checked_div(nanos)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A 3 GHz counter after `millis`, which is `ahead` ticks off.
    fn at(millis: i64, ahead: u64) -> ClockPair {
        ClockPair { counter: millis.cast_unsigned() * 3_000_000 + ahead, nanos: millis * 1_000_000 }
    }

    #[test]
    fn a_longer_interval_corrects_the_first_estimate() {
        let mut rate = Rate::between(at(0, 0), at(1, 90)).unwrap();
        assert_eq!(rate.ticks_per_second(), 3_000_090_000);
        rate.refine(at(10_000, 90));
        assert_eq!(rate.ticks_per_second(), 3_000_000_009);
    }

    #[test]
    fn a_suspend_does_not_spoil_the_estimate() {
        let mut rate = Rate::between(at(0, 0), at(1000, 0)).unwrap();
        for millis in [2000, 3000, 9000] {
            rate.refine(at(millis, 60 * 3_000_000_000));
            assert_eq!(rate.ticks_per_second(), 3_000_000_000);
        }
    }

    #[test]
    fn a_slow_counter_starts_at_its_stated_rate_unless_that_is_wrong() {
        let at = |millis: u64| ClockPair {
            counter: millis * 24_000 + 1,
            nanos: millis as i64 * 1_000_000,
        };
        let first = |stated| {
            Rate::between(ClockPair { counter: 0, nanos: 0 }, at(1))
                .unwrap()
                .or_stated(Some(stated))
        };
        for wrong in [0, 19_200_000] {
            assert_eq!(first(wrong).ticks_per_second(), 24_001_000);
        }
        let mut rate = first(24_000_000);
        rate.refine(at(3));
        assert_eq!(rate.ticks_per_second(), 24_000_000);
        rate.refine(at(1000));
        assert_eq!(rate.ticks_per_second(), 24_000_001);
    }

    #[test]
    fn a_counter_that_stands_still_is_refused() {
        assert!(Rate::between(at(0, 0), ClockPair { counter: 0, nanos: 1_000_000 }).is_none());
    }
}
