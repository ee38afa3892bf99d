//! Moments and lengths of time in ISO 8601, with the digits that `java.time` gives them.

use jfr_format::raw::Clock;
use jfr_format::read::{Chunk, TimeUnit};

use crate::model::time;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

/// What turns ticks into local times.
#[derive(Clone, Copy)]
pub(super) struct TimeBase {
    pub(super) clock: Clock,
    /// Seconds ahead of UTC.
    pub(super) zone: i64,
}

impl TimeBase {
    /// Each chunk goes by its own clock and zone, as in every other command. The JDK reads a whole
    /// file by its first chunk's, which is wrong for chunks of other processes or after a clock step.
    pub(super) fn of(chunk: &Chunk) -> Self {
        Self { clock: chunk.raw().clock(), zone: time::zone(chunk).into() }
    }
}

/// Spells the times of one chunk.
pub(super) struct TimeWriter {
    base: TimeBase,
    zone_text: String,
    /// The latest minute that was spelled, since the next event mostly has the same.
    minute: Option<i64>,
    minute_text: String,
}

impl TimeWriter {
    pub(super) fn new(base: TimeBase) -> Self {
        Self { base, zone_text: zone_text(base.zone), minute: None, minute_text: String::new() }
    }

    /// The smallest count stands for N/A, which is the earliest moment that Java has.
    pub(super) fn timestamp(&mut self, count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
        let (seconds, nanos) = match (count, unit) {
            (i64::MIN, _) => return out.extend_from_slice(b"-999999999-01-01T00:00+18:00"),
            (_, TimeUnit::Ticks) => split(self.base.clock.epoch_nanos(count), unit),
            _ => split(count, unit),
        };
        let local = seconds.saturating_add(self.base.zone);
        let minute = local.div_euclid(60);
        let second = local.rem_euclid(60) as u8;
        if self.minute != Some(minute) {
            self.minute = Some(minute);
            self.minute_text = minute_text(local);
        }
        out.extend_from_slice(self.minute_text.as_bytes());
        if second != 0 || nanos != 0 {
            out.extend_from_slice(&[b':', b'0' + second / 10, b'0' + second % 10]);
            fraction::<3>(nanos, out);
        }
        out.extend_from_slice(self.zone_text.as_bytes());
    }

    /// The extreme counts stand for N/A and forever, which are Java's extreme durations.
    pub(super) fn timespan(&self, count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
        let (seconds, nanos) = match (count, unit) {
            (i64::MIN, _) => (i64::MIN, 0),
            (i64::MAX, _) => (i64::MAX, 999_999_999),
            (_, TimeUnit::Ticks) => split(self.base.clock.span_nanos(count), unit),
            _ => split(count, unit),
        };
        // Each part of a negative length has its own sign.
        let (sign, seconds, nanos): (&[u8], _, _) = match (seconds, nanos) {
            (0.., _) => (b"", seconds.unsigned_abs(), nanos),
            (_, 0) => (b"-", seconds.unsigned_abs(), 0),
            _ => (b"-", seconds.unsigned_abs() - 1, NANOS_PER_SECOND as u32 - nanos),
        };
        out.extend_from_slice(b"PT");
        let mut part = |number: u64, nanos, letter| {
            out.extend_from_slice(sign);
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            fraction::<1>(nanos, out);
            out.push(letter);
        };
        for (number, letter) in [(seconds / 3600, b'H'), (seconds / 60 % 60, b'M')] {
            if number != 0 {
                part(number, 0, letter);
            }
        }
        if seconds % 60 != 0 || nanos != 0 || seconds == 0 {
            part(seconds % 60, nanos, b'S');
        }
    }
}

/// Seconds, rounded down, and the nanoseconds that remain. Ticks must be nanoseconds by now.
#[inline]
fn split(count: i64, unit: TimeUnit) -> (i64, u32) {
    let by = |per_second| {
        let nanos = count.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second);
        (count.div_euclid(per_second), nanos as u32)
    };
    match unit {
        TimeUnit::Seconds => by(1),
        TimeUnit::Milliseconds => by(1_000),
        TimeUnit::Microseconds => by(1_000_000),
        _ => by(NANOS_PER_SECOND),
    }
}

/// The point and nine digits, less the groups of zeros at their end.
#[inline]
fn fraction<const GROUP: usize>(nanos: u32, out: &mut Vec<u8>) {
    if nanos == 0 {
        return;
    }
    // The leading 1 keeps the zeros in front, and becomes the point.
    let point = out.len();
    out.extend_from_slice(itoa::Buffer::new().format(NANOS_PER_SECOND as u32 + nanos).as_bytes());
    out[point] = b'.';
    while out.ends_with(&[b'0'; GROUP]) {
        out.truncate(out.len() - GROUP);
    }
}

fn zone_text(zone: i64) -> String {
    let sign = if zone < 0 { '-' } else { '+' };
    match (zone.abs() / 3600, zone.abs() / 60 % 60, zone.abs() % 60) {
        (0, 0, 0) => "Z".to_owned(),
        (hours, minutes, 0) => format!("{sign}{hours:02}:{minutes:02}"),
        (hours, minutes, seconds) => format!("{sign}{hours:02}:{minutes:02}:{seconds:02}"),
    }
}

fn minute_text(local_seconds: i64) -> String {
    // The calendar repeats every 400 years, which brings any year into the range of `jiff`.
    const CYCLE: i64 = 146_097 * SECONDS_PER_DAY;
    let in_cycle = jiff::Timestamp::from_second(local_seconds.rem_euclid(CYCLE));
    let time = jiff::tz::Offset::UTC.to_datetime(in_cycle.unwrap_or_default());
    let year = i64::from(time.year()) + 400 * local_seconds.div_euclid(CYCLE);
    let sign = match year {
        ..0 => "-",
        0..10_000 => "",
        10_000.. => "+",
    };
    let month = time.month();
    let day = time.day();
    let hour = time.hour();
    let minute = time.minute();
    format!("{sign}{:04}-{month:02}-{day:02}T{hour:02}:{minute:02}", year.abs())
}
