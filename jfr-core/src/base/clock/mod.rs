//! Time: the CPU's counter where it can be trusted, and else the monotonic clock.
//!
//! Ticks keep one origin for the life of the process. Only their rate is an estimate.

mod counter;
mod rate;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use jfr_format::header::Header;

pub(crate) use self::rate::NANOS_PER_SECOND;
use self::rate::{Rate, Sample};
use crate::base::{Lock, SetOnce};

/// How far the times in a chunk may be from the wall clock's, in nanoseconds, before the next begins.
const TOLERANCE: i64 = 20_000_000;

/// The counter's value at tick 0, or 0 where the counter is not used.
static COUNTER_ORIGIN: AtomicU64 = AtomicU64::new(0);
static MONOTONIC_ORIGIN: SetOnce<Instant> = SetOnce::new();
static TICKS_PER_SECOND: AtomicU64 = AtomicU64::new(NANOS_PER_SECOND);
static RATE: Lock<Option<Rate>> = Lock::new(None);

/// A point in time on the recorder's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticks(pub(crate) i64);

impl Ticks {
    #[inline(always)]
    pub(crate) fn now() -> Self {
        match COUNTER_ORIGIN.load(Relaxed) {
            0 => Self(monotonic_nanos()),
            origin => Self(counter::read().wrapping_sub(origin).cast_signed()),
        }
    }

    pub(crate) fn before(self, span: Duration) -> Self {
        Self(self.0 - ticks_in(span))
    }

    /// The ticks from this point to `end`: none if that was read on a core whose counter lags.
    #[inline(always)]
    pub(crate) fn until(self, end: Self) -> i64 {
        end.0.wrapping_sub(self.0).max(0)
    }
}

/// Cold only so that the path through the counter is laid out straight.
#[cold]
#[inline(never)]
fn monotonic_nanos() -> i64 {
    MONOTONIC_ORIGIN.get_or_init(Instant::now).elapsed().as_nanos() as i64
}

/// Chooses the clock, once, and before any type is enabled.
pub(crate) fn start(portable: bool) {
    static CHOSEN: SetOnce<()> = SetOnce::new();
    CHOSEN.get_or_init(|| {
        if !portable && let Some((origin, rate)) = measure_counter() {
            TICKS_PER_SECOND.store(rate.ticks_per_second(), Relaxed);
            COUNTER_ORIGIN.store(origin, Relaxed);
            *RATE.lock() = Some(rate);
        }
    });
}

/// Chooses the clock for one who needs it without a recording. A recording that starts later must
/// not change it, and reports a bad environment.
pub fn start_clock() {
    start(crate::base::config::Config::current().is_ok_and(|config| config.portable_clock));
}

/// The present, in ticks.
#[inline(always)]
pub fn ticks() -> i64 {
    Ticks::now().0
}

/// The best estimate so far.
#[inline]
pub fn nanos_per_tick() -> f64 {
    NANOS_PER_SECOND as f64 / TICKS_PER_SECOND.load(Relaxed).cast_signed() as f64
}

/// The counter's value and rate, if it can be used. Spins for a millisecond.
fn measure_counter() -> Option<(u64, Rate)> {
    let first = counter::is_trusted().then(sample)?;
    while monotonic_nanos() - first.nanos < 1_000_000 {
        std::hint::spin_loop();
    }
    Some((first.counter, Rate::between(first, sample())?.or_stated(counter::stated_rate())))
}

/// Measures the counter's rate again, over a longer time.
pub(crate) fn refine() {
    if let Some(rate) = RATE.lock().as_mut() {
        rate.refine(sample());
        TICKS_PER_SECOND.store(rate.ticks_per_second(), Relaxed);
    }
}

/// Reads both clocks at once: of several tries, the one that was least disturbed.
fn sample() -> Sample {
    let attempt = |_| {
        let (before, nanos, after) = (counter::read(), monotonic_nanos(), counter::read());
        let spread = after.wrapping_sub(before);
        (spread, Sample { counter: before.wrapping_add(spread / 2), nanos })
    };
    (1..32).map(attempt).fold(attempt(0), |best, each| if each.0 < best.0 { each } else { best }).1
}

/// The best estimate so far.
pub(crate) fn ticks_per_second() -> i64 {
    TICKS_PER_SECOND.load(Relaxed).cast_signed()
}

/// At most a quarter of the range, which is decades, so that sums of ticks cannot overflow.
pub(crate) fn ticks_in(duration: Duration) -> i64 {
    let rate = TICKS_PER_SECOND.load(Relaxed);
    let fraction = (u64::from(duration.subsec_nanos()) * rate).div_ceil(NANOS_PER_SECOND);
    let ticks = duration.as_secs().saturating_mul(rate).saturating_add(fraction);
    ticks.min(1 << 61).cast_signed()
}

/// Nanoseconds since the Unix epoch, as far as they fit.
pub(crate) fn epoch_nanos(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_nanos().try_into().unwrap_or(i64::MAX)
}

/// The inverse of [`epoch_nanos`].
pub(crate) fn time_at(epoch_nanos: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(epoch_nanos.try_into().unwrap_or(0))
}

/// One moment, on our clock and on the wall's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) ticks: Ticks,
    pub(crate) epoch_nanos: i64,
}

impl Moment {
    /// The header of a chunk that begins at this moment, and holds nothing.
    pub(crate) fn empty_chunk(self) -> Header {
        Header {
            version: Header::VERSION,
            size: Header::LEN as u64,
            checkpoint: 0,
            metadata: 0,
            start_nanos: self.epoch_nanos,
            duration_nanos: 0,
            start_ticks: self.ticks.0,
            ticks_per_second: ticks_per_second(),
            state: Header::FINISHED,
            flags: Header::VARINTS,
        }
    }

    /// The same for a chunk that begins about now. After the wall clock has been set back, its start
    /// is yet to come. It is then tied to the tick at which it will, so that events have true times.
    pub(crate) fn new_chunk(self) -> Header {
        let header = self.empty_chunk();
        let lead = lead_of(&header);
        let wait =
            Duration::from_nanos(if lead > TOLERANCE / 2 { lead.cast_unsigned() } else { 0 });
        Header { start_ticks: header.start_ticks + ticks_in(wait), ..header }
    }

    pub(crate) fn time(self) -> SystemTime {
        time_at(self.epoch_nanos)
    }

    pub(crate) fn before(self, span: Duration) -> Self {
        let nanos = span.as_nanos().try_into().unwrap_or(i64::MAX);
        Self { ticks: self.ticks.before(span), epoch_nanos: self.epoch_nanos - nanos }
    }

    pub(crate) fn now() -> Self {
        let attempt = |_| {
            let (before, wall) = (Ticks::now(), SystemTime::UNIX_EPOCH.elapsed());
            let spread = before.until(Ticks::now());
            let epoch_nanos = wall.map_or(0, |wall| wall.as_nanos() as i64);
            (spread, Self { ticks: Ticks(before.0 + spread / 2), epoch_nanos })
        };
        [attempt(1), attempt(2)]
            .into_iter()
            .fold(attempt(0), |a, b| if b.0 < a.0 { b } else { a })
            .1
    }
}

/// Whether a chunk with this header would show an event that happens now at a wrong time: after a
/// step of the wall clock, a suspend, or long drift.
pub(crate) fn has_parted_from(header: &Header) -> bool {
    lead_of(header).saturating_abs() > TOLERANCE
}

/// By how many nanoseconds the times in a chunk with this header are ahead of the wall clock now.
fn lead_of(header: &Header) -> i64 {
    let now = Moment::now();
    let elapsed = now.ticks.0.wrapping_sub(header.start_ticks) as f64 * nanos_per_tick();
    (header.start_nanos - now.epoch_nanos).saturating_add(elapsed as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_in_the_future_gives_no_negative_duration() {
        assert_eq!(Ticks(i64::MAX / 2).until(Ticks::now()), 0);
    }

    #[test]
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    fn the_counter_is_used_and_keeps_its_rate() {
        let (first, rate) = (sample(), measure_counter().unwrap().1.ticks_per_second());
        std::thread::sleep(Duration::from_millis(50));
        let later = Rate::between(first, sample()).unwrap().ticks_per_second();
        assert!(rate.abs_diff(later) < later / 100, "{rate} and {later}");
    }
}
