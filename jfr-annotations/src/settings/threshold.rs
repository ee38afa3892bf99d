//! The `threshold` setting.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::Invalid;
use crate::quantity::{format_timespan, parse_timespan};

/// The least duration that is recorded: a timespan, or `infinity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threshold(Option<Duration>);

impl Threshold {
    /// Keeps every event.
    pub const ZERO: Self = Self(Some(Duration::ZERO));

    /// The least duration, or `None` if no event is long enough.
    pub fn least(self) -> Option<Duration> {
        self.0
    }

    /// The lower of the two.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }
}

impl FromStr for Threshold {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().eq_ignore_ascii_case("infinity") {
            return Ok(Self(None));
        }
        parse_timespan(text).map(|least| Self(Some(least)))
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(least) => f.write_str(&format_timespan(least)),
            None => f.write_str("infinity"),
        }
    }
}
