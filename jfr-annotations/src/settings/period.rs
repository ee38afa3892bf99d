//! The `period` setting.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::Invalid;
use crate::quantity::{format_timespan, parse_timespan};

/// When a type's hooks run: a timespan, `beginChunk`, `endChunk` or `everyChunk`, which is both.
///
/// The periods of two recordings can merge into an interval together with a chunk border.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// The time between two runs.
    pub interval: Option<Duration>,
    /// Whether hooks run when a chunk begins.
    pub begin_chunk: bool,
    /// Whether hooks run when a chunk ends.
    pub end_chunk: bool,
}

impl Period {
    /// At no time.
    pub const NEVER: Self = Self { interval: None, begin_chunk: false, end_chunk: false };
    /// At both ends of each chunk.
    pub const EVERY_CHUNK: Self = Self { interval: None, begin_chunk: true, end_chunk: true };

    const WORDS: [(&str, Self); 4] = [
        ("everyChunk", Self::EVERY_CHUNK),
        ("beginChunk", Self { begin_chunk: true, ..Self::NEVER }),
        ("endChunk", Self { end_chunk: true, ..Self::NEVER }),
        ("infinity", Self::NEVER),
    ];

    /// The shortest interval allowed. A shorter one would keep a core busy.
    const SHORTEST: Duration = Duration::from_millis(1);

    /// The shorter interval, and the chunk borders of both.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self {
            interval: self.interval.into_iter().chain(other.interval).min(),
            begin_chunk: self.begin_chunk || other.begin_chunk,
            end_chunk: self.end_chunk || other.end_chunk,
        }
    }
}

impl FromStr for Period {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let word = text.trim();
        if let Some((_, period)) = Self::WORDS.iter().find(|each| each.0.eq_ignore_ascii_case(word))
        {
            return Ok(*period);
        }
        if !word.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '.') {
            let advice = "write a timespan such as \"10 s\", everyChunk, beginChunk or endChunk";
            return Err(Invalid::value(text, "period", advice));
        }
        match parse_timespan(text)? {
            interval if interval < Self::SHORTEST => {
                Err(Invalid::value(text, "period", "write \"1 ms\" or more"))
            }
            interval => Ok(Self { interval: Some(interval), ..Self::NEVER }),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::WORDS.iter().find(|word| word.1 == *self) {
            Some((word, _)) => f.write_str(word),
            None => f.write_str(&format_timespan(self.interval.unwrap_or_default())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(a: &str, b: &str) -> Period {
        a.parse::<Period>().unwrap().merge(b.parse().unwrap())
    }

    #[test]
    fn periods_merge_toward_more_runs() {
        assert_eq!(merged("beginchunk", "endChunk").to_string(), "everyChunk");
        assert_eq!(merged("1 m", "1000 ms").to_string(), "1 s");
        assert!(merged("1 h", "beginChunk").begin_chunk);
    }

    #[test]
    fn a_period_is_at_least_a_millisecond() {
        assert!("1 ms".parse::<Period>().is_ok());
        assert!("999 us".parse::<Period>().is_err());
    }
}
