//! Turns recorded numbers into times, with the header of their own chunk.

use std::time::{Duration, SystemTime};

use jfr_annotations::TimeUnit;

use crate::header::Header;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// A chunk's clock.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start_nanos: i64,
    start_ticks: i64,
    ticks_per_second: i64,
}

impl Clock {
    /// The clock that this header describes.
    pub fn new(header: &Header) -> Self {
        let Header { start_nanos, start_ticks, ticks_per_second, .. } = *header;
        Self { start_nanos, start_ticks, ticks_per_second }
    }

    /// The length of this many ticks, in nanoseconds.
    pub fn span_nanos(&self, ticks: i64) -> i64 {
        match self.ticks_per_second {
            NANOS_PER_SECOND | ..=0 => ticks,
            // In floating point, because that agrees with the JDK to the last digit.
            rate => (ticks as f64 / (rate as f64 / 1e9)) as i64,
        }
    }

    /// The moment of this tick, in nanoseconds since the Unix epoch.
    pub fn epoch_nanos(&self, ticks: i64) -> i64 {
        self.start_nanos.saturating_add(self.span_nanos(ticks.wrapping_sub(self.start_ticks)))
    }

    /// A recorded length of time, unless it is negative. The largest number means forever.
    pub fn timespan(&self, count: i64, unit: TimeUnit) -> Option<Duration> {
        match (count, unit) {
            (i64::MAX, _) => Some(Duration::MAX),
            (_, TimeUnit::Ticks) => self.timespan(self.span_nanos(count), TimeUnit::Nanoseconds),
            _ => steps(count.try_into().ok()?, unit),
        }
    }

    /// A recorded moment, if the platform can represent it.
    pub fn timestamp(&self, count: i64, unit: TimeUnit) -> Option<SystemTime> {
        if unit == TimeUnit::Ticks {
            return self.timestamp(self.epoch_nanos(count), TimeUnit::Nanoseconds);
        }
        let distance = steps(count.unsigned_abs(), unit)?;
        if count < 0 {
            SystemTime::UNIX_EPOCH.checked_sub(distance)
        } else {
            SystemTime::UNIX_EPOCH.checked_add(distance)
        }
    }

    /// The start of the chunk.
    pub fn start(&self) -> SystemTime {
        self.timestamp(self.start_nanos, TimeUnit::Nanoseconds).unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

fn steps(count: u64, unit: TimeUnit) -> Option<Duration> {
    match unit {
        TimeUnit::Nanoseconds => Some(Duration::from_nanos(count)),
        TimeUnit::Microseconds => Some(Duration::from_micros(count)),
        TimeUnit::Milliseconds => Some(Duration::from_millis(count)),
        TimeUnit::Seconds => Some(Duration::from_secs(count)),
        _ => None,
    }
}
