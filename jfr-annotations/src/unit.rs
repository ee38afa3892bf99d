//! What the number in a field measures.

use std::fmt;

/// What the number in a field measures. Tools use it to show `2048` as `2.0 kB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// An amount of data, in bytes.
    Bytes,
    /// An amount of data, in bits.
    Bits,
    /// A data rate, in bytes a second.
    BytesPerSecond,
    /// A data rate, in bits a second.
    BitsPerSecond,
    /// Occurrences a second.
    Hertz,
    /// A fraction, shown as a percentage: 0.25 is 25%.
    Percentage,
    /// An address in memory.
    MemoryAddress,
    /// A length of time.
    Timespan(TimeUnit),
    /// A point in time: counted from the Unix epoch, unless it is in ticks.
    Timestamp(TimeUnit),
}

/// The step in which a time is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimeUnit {
    /// Ticks of the recorder's clock, whose rate and origin the recording states.
    Ticks,
    /// Nanoseconds.
    Nanoseconds,
    /// Microseconds.
    Microseconds,
    /// Milliseconds.
    Milliseconds,
    /// Seconds.
    Seconds,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes => f.write_str("bytes"),
            Self::Bits => f.write_str("bits"),
            Self::BytesPerSecond => f.write_str("bytes per second"),
            Self::BitsPerSecond => f.write_str("bits per second"),
            Self::Hertz => f.write_str("hertz"),
            Self::Percentage => f.write_str("percentage"),
            Self::MemoryAddress => f.write_str("memory address"),
            Self::Timespan(step) => write!(f, "timespan in {step}"),
            Self::Timestamp(step) => write!(f, "timestamp in {step}"),
        }
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ticks => "ticks",
            Self::Nanoseconds => "nanoseconds",
            Self::Microseconds => "microseconds",
            Self::Milliseconds => "milliseconds",
            Self::Seconds => "seconds",
        })
    }
}
