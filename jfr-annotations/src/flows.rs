//! The option `flows`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::Invalid;
use crate::quantity::{format_timespan, parse_timespan};

/// Whether flows are monitored, and how often a snapshot is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flows {
    /// They are not.
    #[default]
    Off,
    /// Snapshots are taken only on demand.
    On,
    /// One is taken of each interval.
    Every(Duration),
}

impl Flows {
    /// The time between snapshots, if they are taken unasked.
    pub fn interval(self) -> Option<Duration> {
        if let Self::Every(interval) = self { Some(interval) } else { None }
    }

    /// What serves both: on beats off, and the shorter interval wins.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Every(one), Self::Every(other)) => Self::Every(one.min(other)),
            (Self::Every(_), _) | (_, Self::Off) => self,
            _ => other,
        }
    }
}

impl From<Duration> for Flows {
    /// An interval of zero is none.
    fn from(interval: Duration) -> Self {
        if interval.is_zero() { Self::On } else { Self::Every(interval) }
    }
}

impl FromStr for Flows {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.trim().to_ascii_lowercase().as_str() {
            "off" | "false" => Ok(Self::Off),
            "on" | "true" => Ok(Self::On),
            word if word.starts_with(char::is_alphabetic) => Err(Invalid::value(
                text,
                "choice",
                "write on, off, or an interval such as \"10 s\"",
            )),
            _ => parse_timespan(text).map(Self::from),
        }
    }
}

impl fmt::Display for Flows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::On => f.write_str("on"),
            Self::Every(interval) => f.write_str(&format_timespan(*interval)),
        }
    }
}
