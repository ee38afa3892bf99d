//! Holds one type's events to a rate, over all threads and without a lock.
//!
//! An event that is kept is a *pick*. It has to pass two rules:
//!
//! 1. No window of time, wherever it begins, has more picks than the rate allows.
//! 2. Picks keep an even pace, with credit for a burst of one window's worth.
//!
//! The first rule alone would keep a window's first events and then none. So an event that the first
//! rule refuses also uses up the credit of the second. A load under the rate breaks neither rule, and
//! the picks from a load above it end up evenly spread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

/// How many times of picks are remembered. At higher rates, a group of picks shares one time.
const GROUPS: u64 = 128;

const LONG_AGO: i64 = i64::MIN / 2;

/// The state of one type's throttle. All times are in ticks.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct Throttler {
    /// Events before this time are refused at once. Most events of a flood read nothing else.
    closed_until: AtomicI64,
    count: AtomicU64,
    window: AtomicI64,
    /// When the next pick would be due at an even pace. It may come up to a window earlier.
    due: AtomicI64,
    picks: AtomicU64,
    /// The time of the latest pick of each group.
    times: [AtomicI64; GROUPS as usize],
}

impl Throttler {
    /// A throttler that refuses every event until it is [`reset`](Self::reset).
    pub(crate) fn new() -> Self {
        Self {
            closed_until: AtomicI64::new(i64::MAX),
            count: AtomicU64::new(0),
            window: AtomicI64::new(0),
            due: AtomicI64::new(LONG_AGO),
            picks: AtomicU64::new(0),
            times: [LONG_AGO; GROUPS as usize].map(AtomicI64::new),
        }
    }

    /// Starts afresh, with at most `count` picks in a `window`.
    pub(crate) fn reset(&self, count: u64, window: i64) {
        self.count.store(count, Relaxed);
        self.window.store(window, Relaxed);
        self.due.store(LONG_AGO, Relaxed);
        self.picks.store(0, Relaxed);
        for time in &self.times {
            time.store(LONG_AGO, Relaxed);
        }
        self.closed_until.store(if count == 0 { i64::MAX } else { LONG_AGO }, Relaxed);
    }

    /// Whether to keep an event that ends at `now`.
    #[inline]
    pub(crate) fn admits(&self, now: i64) -> bool {
        now >= self.closed_until.load(Relaxed) && self.decide(now)
    }

    #[inline(never)]
    fn decide(&self, now: i64) -> bool {
        let count = self.count.load(Relaxed).max(1);
        let window = self.window.load(Relaxed);
        let step = (window.cast_unsigned() / count).cast_signed();
        let credit = window - step;
        let time_of = |pick| &self.times[(pick / count.div_ceil(GROUPS - 2) % GROUPS) as usize];
        let close = |until| {
            self.closed_until.fetch_max(until, Relaxed);
            false
        };
        let mut pick = self.picks.load(Relaxed);
        loop {
            let on_pace_from = self.due.load(Relaxed) - credit;
            if now < on_pace_from {
                return close(on_pace_from);
            }
            let oldest = pick.checked_sub(count).map(|oldest| time_of(oldest).load(Relaxed));
            if let Some(room_from) = oldest.map(|time| time + window).filter(|&from| now < from) {
                let until = room_from.min(now + step);
                self.due.fetch_max(until + credit, Relaxed);
                return close(until);
            }
            // The time is stored before the pick is counted, so no thread sees a pick without a time.
            time_of(pick).fetch_max(now, Relaxed);
            match self.picks.compare_exchange(pick, pick + 1, Relaxed, Relaxed) {
                Ok(_) => break,
                Err(later) => pick = later,
            }
        }
        _ = self.due.fetch_update(Relaxed, Relaxed, |due| Some(due.max(now) + step));
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SECOND: i64 = 1_000_000;

    fn picks(rate: u64, times: impl IntoIterator<Item = i64>) -> Vec<i64> {
        let throttler = Throttler::new();
        throttler.reset(rate, SECOND);
        times.into_iter().filter(|&time| throttler.admits(time)).collect()
    }

    fn most_in_a_second(times: &[i64]) -> usize {
        let after = |(index, time)| times.partition_point(|&it| it < time + SECOND) - index;
        times.iter().copied().enumerate().map(after).max().unwrap_or(0)
    }

    #[test]
    fn a_flood_is_evenly_spread_from_its_second_window_on() {
        for rate in [1, 10, 100, 5000] {
            let picks = picks(rate, (0..10 * SECOND).step_by(7));
            let later = &picks[picks.partition_point(|&time| time < SECOND + SECOND / 10)..];
            let step = SECOND / rate as i64;
            assert!(later.len() as f64 > 0.97 * 8.0 * rate as f64, "{rate}: {}", later.len());
            let gaps = later.windows(2).map(|pair| pair[1] - pair[0]);
            assert!(gaps.max().unwrap() <= step + SECOND / 100, "{rate}");
        }
    }

    #[test]
    fn each_burst_gets_a_whole_window_of_picks() {
        let bursts = (0..5).flat_map(|burst| (0..1000).map(move |at| burst * 2 * SECOND + at));
        assert_eq!(picks(100, bursts).len(), 500);
    }

    #[test]
    fn a_rate_of_zero_keeps_nothing_and_the_highest_everything() {
        assert_eq!(picks(0, 0..1000), []);
        assert_eq!(picks(i64::MAX as u64, 0..1000).len(), 1000);
    }

    #[test]
    fn threads_together_get_no_more_than_one_would() {
        let throttler = Throttler::new();
        throttler.reset(1000, SECOND);
        let ask = || (0..100_000).filter(|&time| throttler.admits(time)).count();
        let picks = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(ask)).map(|thread| thread.join().unwrap())
        });
        assert_eq!(picks.iter().sum::<usize>(), 1000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_window_has_too_many_and_a_load_under_the_rate_is_kept_whole(
            rate in 1..400u64,
            phases in prop::collection::vec((1..300usize, 0..5u32), 1..12),
        ) {
            let gaps = phases.iter().flat_map(|&(count, zeros)| vec![7 * 10i64.pow(zeros); count]);
            let times: Vec<_> = gaps.scan(0, |time, gap| { *time += gap; Some(*time) }).collect();
            let picks = picks(rate, times.clone());
            prop_assert!(most_in_a_second(&picks) as u64 <= rate);
            if most_in_a_second(&times) as u64 <= rate - rate / (GROUPS - 2) {
                prop_assert_eq!(picks, times);
            }
        }
    }
}
