//! Numbers with their units, as the JDK's tools show them.
//!
//! Times are `i128` nanoseconds, which hold every time that a recording can state.

use std::fmt::{Display, LowerExp};
use std::time::SystemTime;

use jiff::civil::{self, DateTime};

use crate::float::spell;

/// What stands for a missing value.
pub(crate) const ABSENT: &str = "N/A";
/// The length of time that never ends.
pub(crate) const FOREVER: i128 = i128::MAX;

const MILLISECOND: u128 = 1_000_000;
const SECOND: u128 = 1000 * MILLISECOND;
const MINUTE: u128 = 60 * SECOND;
const HOUR: u128 = 60 * MINUTE;
const DAY: u128 = 24 * HOUR;

/// How many digits are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// A few, in a fitting unit: `1.5 kB`.
    Rounded,
    /// All, in the base unit: `1536 bytes`.
    Exact,
}

pub(crate) fn epoch_nanos(time: SystemTime) -> i128 {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => after.as_nanos().cast_signed(),
        Err(before) => -before.duration().as_nanos().cast_signed(),
    }
}

/// `0.0123 ms`, `1.50 s`, `2 h 47 m` or `Forever`.
pub(crate) fn timespan(nanos: i128, precision: Precision) -> String {
    if nanos == FOREVER {
        return "Forever".to_owned();
    }
    let sign = if nanos < 0 { "-" } else { "" };
    let nanos = nanos.unsigned_abs();
    if precision == Precision::Exact {
        return format!("{sign}{}.{:09} s", nanos / SECOND, nanos % SECOND);
    }
    let third_digit = |nanos: u128| 10_u128.pow(nanos.ilog10().saturating_sub(2));
    let step = match nanos {
        0 => return "0 s".to_owned(),
        1..MINUTE => third_digit(nanos),
        MINUTE..HOUR => SECOND,
        HOUR..DAY => MINUTE,
        DAY.. => HOUR,
    };
    // Rounding comes first, since it can carry into the next unit.
    let nanos = (nanos + step / 2) / step * step;
    let decimal = |unit: u128, name| match (unit / third_digit(nanos)).ilog10() as usize {
        0 => format!("{sign}{} {name}", nanos / unit),
        digits => {
            format!("{sign}{}.{:0digits$} {name}", nanos / unit, nanos % unit / third_digit(nanos))
        }
    };
    match nanos {
        0..SECOND => decimal(MILLISECOND, "ms"),
        SECOND..MINUTE => decimal(SECOND, "s"),
        MINUTE..HOUR => format!("{sign}{} m {} s", nanos / MINUTE, nanos % MINUTE / SECOND),
        HOUR..DAY => format!("{sign}{} h {} m", nanos / HOUR, nanos % HOUR / MINUTE),
        DAY.. => format!("{sign}{} d {} h", nanos / DAY, nanos % DAY / HOUR),
    }
}

/// `14:22:39.101 (2021-02-11)`, on a wall clock that is `zone` seconds ahead of UTC.
pub(crate) fn timestamp(epoch_nanos: i128, zone: i32, precision: Precision) -> String {
    let (date, time, nanos) = calendar(epoch_nanos + i128::from(zone) * SECOND.cast_signed());
    match precision {
        Precision::Rounded => format!("{time}.{:03} ({date})", nanos / MILLISECOND as u32),
        Precision::Exact => format!("{time}.{nanos:09} ({date})"),
    }
}

/// The date and the time of day in UTC, and the nanoseconds that are left over.
pub(crate) fn calendar(epoch_nanos: i128) -> (String, String, u32) {
    // The calendar repeats itself after 400 years, which brings any year into jiff's range.
    const CYCLE: i128 = 146_097 * DAY.cast_signed();
    const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
    let at = EPOCH + jiff::SignedDuration::from_nanos_i128(epoch_nanos.rem_euclid(CYCLE));
    let month = at.month();
    let day = at.day();
    let date = match i128::from(at.year()) + 400 * epoch_nanos.div_euclid(CYCLE) {
        year @ 0..=9999 => format!("{year:04}-{month:02}-{day:02}"),
        year => format!("{year:+05}-{month:02}-{day:02}"),
    };
    let time = format!("{:02}:{:02}:{:02}", at.hour(), at.minute(), at.second());
    (date, time, at.subsec_nanosecond().unsigned_abs())
}

/// `512 bytes` or `1.5 kB`.
pub(crate) fn bytes(count: i128, precision: Precision) -> String {
    scaled(count, "B", precision).unwrap_or_else(|| counted(count, "byte", precision))
}

/// `512 bits` or `1.5 kbit`.
pub(crate) fn bits(count: i128, precision: Precision) -> String {
    scaled(count, "bit", precision).unwrap_or_else(|| counted(count, "bit", precision))
}

/// `512 byte/s` or `1.5 kB/s`.
pub(crate) fn bytes_per_second(count: i128, precision: Precision) -> String {
    match precision {
        Precision::Exact => bytes(count, precision) + "/s",
        _ => scaled(count, "B/s", precision).unwrap_or_else(|| format!("{count} byte/s")),
    }
}

/// `512 bps` or `1.5 kbps`.
pub(crate) fn bits_per_second(count: i128, precision: Precision) -> String {
    match precision {
        Precision::Exact => bits(count, precision) + "/s",
        _ => scaled(count, "bps", precision).unwrap_or_else(|| format!("{count} bps")),
    }
}

/// `1,234,567`.
pub(crate) fn grouped(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `25.60%` for 0.256.
pub(crate) fn percentage(fraction: f64, precision: Precision) -> String {
    fixed(fraction * 100.0, if precision == Precision::Exact { 9 } else { 2 }) + "%"
}

/// `50 Hz`.
pub(crate) fn frequency(count: impl Display) -> String {
    format!("{count} Hz")
}

/// `0x00C0FFEE`.
pub(crate) fn address(address: u64) -> String {
    format!("0x{address:08X}")
}

/// A float in Java's spelling: `1.0`, `1.5E-4` or `Infinity`.
pub(crate) fn float(value: impl zmij::Float + LowerExp + Into<f64>) -> String {
    let mut text = Vec::new();
    spell(value, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

/// Rounds as Java does: the shortest decimal that stands for `value`, with halves away from zero.
pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    if !value.is_finite() {
        return float(value);
    }
    let shortest = value.abs().to_string();
    let (whole, fraction) = shortest.split_once('.').unwrap_or((&shortest, ""));
    let mut digits = format!("{whole}{fraction:0<decimals$.decimals$}");
    if fraction.as_bytes().get(decimals).is_some_and(|&next| next >= b'5') {
        // A float with a fraction has at most 17 digits that count.
        let rounded = digits.parse::<u128>().unwrap_or(0) + 1;
        let width = digits.len();
        digits = format!("{rounded:0width$}");
    }
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    let sign = if value.is_sign_negative() { "-" } else { "" };
    format!("{sign}{whole}{}{fraction}", if decimals == 0 { "" } else { "." })
}

/// An amount with a binary prefix, if it is large enough for one and may be rounded.
fn scaled(count: i128, unit: &str, precision: Precision) -> Option<String> {
    const PREFIXES: [char; 6] = ['k', 'M', 'G', 'T', 'P', 'E'];
    let power = (count.unsigned_abs().checked_ilog(1024)? as usize).min(PREFIXES.len());
    let prefix = PREFIXES[power.checked_sub(1).filter(|_| precision == Precision::Rounded)?];
    Some(format!("{} {prefix}{unit}", fixed(count as f64 / (1_u64 << (10 * power)) as f64, 1)))
}

fn counted(count: i128, unit: &str, precision: Precision) -> String {
    let plural = match precision {
        Precision::Rounded => count.unsigned_abs() != 1,
        Precision::Exact => count > 1,
    };
    format!("{count} {unit}{}", if plural { "s" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::Precision::{Exact, Rounded};
    use super::*;

    #[test]
    fn timespans_keep_three_digits_and_carry_into_the_next_unit() {
        for (nanos, text) in [
            (0, "0 s"),
            (-1, "-0.000001 ms"),
            (12_345, "0.0123 ms"),
            (1_005_000, "1.01 ms"),
            (161_200_000, "161 ms"),
            (999_600_000, "1.00 s"),
            (59_996_000_000, "1 m 0 s"),
            (5_000_000_000_000, "1 h 23 m"),
            (86_399_000_000_000, "1 d 0 h"),
            (FOREVER, "Forever"),
        ] {
            assert_eq!(timespan(nanos, Rounded), text);
        }
        assert_eq!(timespan(-1280, Exact), "-0.000001280 s");
    }

    #[test]
    fn timestamps_reach_any_year() {
        assert_eq!(timestamp(-1, 0, Exact), "23:59:59.999999999 (1969-12-31)");
        assert_eq!(timestamp(-1, 3600, Rounded), "00:59:59.999 (1970-01-01)");
        let last = i128::from(i64::MAX) * 1_000_000;
        assert_eq!(timestamp(last, 0, Rounded), "07:12:55.807 (+292278994-08-17)");
    }

    #[test]
    fn amounts_have_binary_prefixes() {
        let shown = [0, 1, 1023, -1280, u64::MAX.into()].map(|count| bytes(count, Rounded));
        assert_eq!(shown, ["0 bytes", "1 byte", "1023 bytes", "-1.3 kB", "16.0 EB"]);
        assert_eq!(bits_per_second(2048, Rounded), "2.0 kbps");
        assert_eq!(bits_per_second(2048, Exact), "2048 bits/s");
    }

    #[test]
    fn floats_are_spelled_and_rounded_as_in_java() {
        let shown = [-0.0, 0.00125, 1.5e-4, 1e7, f64::NEG_INFINITY].map(float);
        assert_eq!(shown, ["-0.0", "0.00125", "1.5E-4", "1.0E7", "-Infinity"]);
        let shown = [0.00125, 0.00015, 0.099_999].map(|value| percentage(value, Rounded));
        assert_eq!(shown, ["0.13%", "0.02%", "10.00%"]);
    }
}
