//! A point in time as an operator types it.

use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Invalid;
use crate::calendar::{DateTime, days_until};
use crate::quantity::parse_timespan;

const DAY: u64 = 86_400;

/// A point in time, which may depend on the present one and on the time zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// `2026-01-31T15:00:00Z` or `2026-01-31T15:00+01:00`.
    At(SystemTime),
    /// `2026-01-31T15:00`: the time that local clocks have run since the start of 1970.
    Local(Duration),
    /// `15:00`: the time since the last local midnight.
    Today(Duration),
    /// `-15m`.
    Ago(Duration),
    /// `+15m`.
    In(Duration),
}

impl When {
    /// The point that it means at `now`. `offset_at` says how many seconds local time is ahead of
    /// UTC at a second since 1970, if the platform knows.
    pub fn resolve(
        self,
        now: SystemTime,
        offset_at: impl Fn(i64) -> Option<i32>,
    ) -> Result<SystemTime, Invalid> {
        let offset_at = |second| {
            let unknown = "local times are not known on this platform: end the time in Z or +hh:mm";
            offset_at(second).map(i64::from).ok_or_else(|| Invalid::new(unknown))
        };
        let local = match self {
            Self::At(time) => return Ok(time),
            Self::Ago(span) => return Ok(now.checked_sub(span).unwrap_or(UNIX_EPOCH)),
            Self::In(span) => {
                return now
                    .checked_add(span)
                    .ok_or_else(|| Invalid::new("the time is too far off"));
            }
            Self::Local(local) => local,
            Self::Today(time) => {
                let now = since_1970(now).as_secs();
                let local = now.saturating_add_signed(offset_at(now.cast_signed())?);
                Duration::from_secs(local - local % DAY) + time
            }
        };
        // The offset depends on the result, so the first only gets us near it.
        let second = local.as_secs().cast_signed();
        Ok(at_offset(local, offset_at(second - offset_at(second)?)?))
    }

    /// `2026-01-31T15:00:00.250Z`.
    pub fn format_utc(time: SystemTime) -> String {
        let time = since_1970(time);
        let second = DateTime::from_seconds(time.as_secs().cast_signed());
        format!("{second}.{:03}Z", time.subsec_millis())
    }
}

impl FromStr for When {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let plain = text.trim().to_ascii_uppercase();
        let parsed = match plain.split_at_checked(1) {
            Some(("-", span)) => parse_timespan(span).ok().map(Self::Ago),
            Some(("+", span)) => parse_timespan(span).ok().map(Self::In),
            _ => time_of_day(&plain).map(Self::Today).or_else(|| with_date(&plain)),
        };
        parsed.ok_or_else(|| {
            let advice = "write 2026-01-31T15:00:00Z, 2026-01-31T15:00, 15:00 or -15m";
            Invalid::value(text, "time", advice)
        })
    }
}

fn with_date(text: &str) -> Option<When> {
    let (date, rest) = text.split_once(['T', ' ']).unwrap_or((text, "0:00"));
    let [year, month, day] = numbers(date, '-')?.try_into().ok()?;
    let (time, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let midnight = Duration::from_secs(days_until(year, month, day)?.cast_unsigned() * DAY);
    let local = midnight + time_of_day(time.trim())?;
    let offset = match zone.split_at_checked(1) {
        None => return Some(When::Local(local)),
        Some(("Z", "")) => 0,
        Some(("+", hours)) => zone_offset(hours)?,
        Some(("-", hours)) => -zone_offset(hours)?,
        Some(_) => return None,
    };
    Some(When::At(at_offset(local, offset)))
}

/// `15:00`, `15:00:30` or `15:00:30.25`.
fn time_of_day(text: &str) -> Option<Duration> {
    let (whole, fraction) = text.split_once('.').map_or((text, None), |(a, b)| (a, Some(b)));
    let (hour, minute, second) = match (&numbers(whole, ':')?[..], fraction) {
        (&[hour, minute], None) => (hour, minute, 0),
        (&[hour, minute, second], _) => (hour, minute, second),
        _ => return None,
    };
    let fraction = parse_timespan(&format!("0.{} s", fraction.unwrap_or("0"))).ok()?;
    let seconds = (hour * 3600 + minute * 60 + second).cast_unsigned();
    (hour < 24 && minute < 60 && second < 60).then(|| Duration::from_secs(seconds) + fraction)
}

/// `01:00`, `0100` or `01`.
fn zone_offset(text: &str) -> Option<i64> {
    let (hours, minutes) = match numbers(text, ':')?[..] {
        [hours, minutes] => (hours, minutes),
        [both] if text.len() == 4 => (both / 100, both % 100),
        [hours] => (hours, 0),
        _ => return None,
    };
    (hours <= 18 && minutes < 60).then_some(hours * 3600 + minutes * 60)
}

fn numbers(text: &str, separator: char) -> Option<Vec<i64>> {
    let number = |part: &str| part.parse::<u16>().ok().filter(|_| !part.starts_with('+'));
    text.split(separator).map(|part| number(part).map(i64::from)).collect()
}

fn at_offset(local: Duration, offset: i64) -> SystemTime {
    let seconds = local.as_secs().saturating_add_signed(-offset);
    UNIX_EPOCH + Duration::new(seconds, local.subsec_nanos())
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2026-03-29T01:00:00Z, when Paris goes from one hour ahead to two.
    const SUMMER: i64 = 1_774_746_000;

    fn in_paris(text: &str) -> String {
        let now = UNIX_EPOCH + Duration::from_secs(SUMMER.cast_unsigned() + 3600);
        let offset_at = |second| Some(if second < SUMMER { 3600 } else { 7200 });
        When::format_utc(text.parse::<When>().unwrap().resolve(now, offset_at).unwrap())
    }

    #[test]
    fn every_form_gives_its_instant() {
        for (text, instant) in [
            ("2026-01-31T15:00:00.25Z", "2026-01-31T15:00:00.250Z"),
            (" 2026-01-31t15:00z\r\n", "2026-01-31T15:00:00.000Z"),
            ("2026-01-31T15:00-05:30", "2026-01-31T20:30:00.000Z"),
            ("2026-01-31 15:00:01 +0100", "2026-01-31T14:00:01.000Z"),
            ("2026-01-31T15:00", "2026-01-31T14:00:00.000Z"),
            ("2026-07-01", "2026-06-30T22:00:00.000Z"),
            ("1:30", "2026-03-29T00:30:00.000Z"),
            ("03:30:15", "2026-03-29T01:30:15.000Z"),
            ("-15m", "2026-03-29T01:45:00.000Z"),
            ("+1.5 H", "2026-03-29T03:30:00.000Z"),
        ] {
            assert_eq!(in_paris(text), instant, "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        let dates = ["2026-02-29T00:00", "2026-13-01", "2026-01-31T15:00+25:00", "26-1-1"];
        for text in ["", "15m", "-15", "24:00", "15:60", "15:00.5", "é", "now"].iter().chain(&dates)
        {
            let message = text.parse::<When>().unwrap_err().to_string();
            assert!(message.contains("is not a valid time"), "{text}");
        }
    }
}
