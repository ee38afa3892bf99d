//! The `throttle` setting.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::Invalid;
use crate::quantity::{format_timespan, parse_timespan};

/// The most events to record in a time: a rate such as `100/s`, or `off`.
///
/// The window is always one unit of time, since the JDK reads no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throttle(Option<(u64, Duration)>);

impl Throttle {
    /// Keeps every event.
    pub const OFF: Self = Self(None);

    /// The most events in one [window](Self::window), or `None` if it is off. It may be 0.
    pub fn count(self) -> Option<u64> {
        self.0.map(|(count, _)| count)
    }

    /// The time that the [count](Self::count) is for, or `None` if it is off.
    pub fn window(self) -> Option<Duration> {
        self.0.map(|(_, window)| window)
    }

    /// The higher rate, where `off` is the highest. Of equal rates, the one with the longer
    /// window, which lets larger bursts through.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let (Some(a), Some(b)) = (self.0, other.0) else { return Self::OFF };
        let scaled = |count, window: Duration| u128::from(count) * window.as_nanos();
        if (scaled(a.0, b.1), a.1) >= (scaled(b.0, a.1), b.1) { self } else { other }
    }
}

impl FromStr for Throttle {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = |advice: &str| Invalid::value(text, "throttle", advice);
        let grammar = "write off, or a whole number, `/` and one of ns, us, ms, s, m, h, d, such \
                       as \"100/s\"";
        if text.trim().eq_ignore_ascii_case("off") {
            return Ok(Self::OFF);
        }
        let (count, unit) = text.split_once('/').ok_or_else(|| invalid(grammar))?;
        let count = count.trim().replace('_', "");
        let unit = unit.trim();
        if count.starts_with('-') {
            return Err(invalid("it is negative"));
        }
        let is_whole = !count.is_empty() && count.bytes().all(|byte| byte.is_ascii_digit());
        if !is_whole || !unit.starts_with(char::is_alphabetic) {
            return Err(invalid(grammar));
        }
        let window = parse_timespan(&format!("1 {unit}")).map_err(|_| invalid(grammar))?;
        // The JDK reads a signed 64-bit number.
        let count: i64 = count.parse().map_err(|_| invalid("it is too large"))?;
        Ok(Self(Some((count.cast_unsigned(), window))))
    }
}

impl fmt::Display for Throttle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((count, window)) = self.0 else { return f.write_str("off") };
        write!(f, "{count}/{}", format_timespan(window).trim_start_matches("1 "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn throttle(text: &str) -> Throttle {
        text.parse().unwrap()
    }

    #[test]
    fn a_rate_is_read_as_typed_and_written_as_the_jdk_reads_it() {
        for text in ["1000/m", " 1000 / M\r\n", "1_000/m"] {
            let rate = throttle(text);
            assert_eq!((rate.count(), rate.window()), (Some(1000), Some(Duration::from_secs(60))));
            assert_eq!(rate.to_string(), "1000/m");
        }
        assert_eq!(throttle(" OFF ").to_string(), "off");
    }

    #[test]
    fn a_bad_rate_names_its_fault() {
        let message = |text: &str| text.parse::<Throttle>().unwrap_err().to_string();
        assert!(message("-1/s").ends_with("it is negative"));
        assert!(message("9223372036854775808/s").ends_with("it is too large"));
        for text in ["", "100", "/s", "100/", "1.5/s", "100/10s", "100/week", "1/s/s", "10ms"] {
            assert!(message(text).ends_with("such as \"100/s\""), "{text}");
        }
    }

    #[test]
    fn the_higher_rate_wins_and_off_beats_all() {
        let highest = "9223372036854775807/ns";
        let pairs = [("100/m", "2/s"), ("1/s", "60/m"), ("1/d", highest), (highest, "off")];
        for (loser, winner) in pairs.map(|(a, b)| (throttle(a), throttle(b))) {
            assert_eq!([loser.merge(winner), winner.merge(loser)], [winner; 2]);
        }
    }
}
