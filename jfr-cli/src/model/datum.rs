//! A single value to compute with or to export: a number in a fixed unit, a flag, or text.

use std::borrow::Cow;

use jfr_format::read::Unit;

use crate::units;

pub(crate) enum Datum<'a> {
    Absent,
    Flag(bool),
    Whole(i128),
    Real(Real),
    Address(i128),
    /// A length of time, in nanoseconds.
    Span(i128),
    /// The length of time that never ends.
    Forever,
    /// A point in time, in nanoseconds since the Unix epoch.
    Moment(i128),
    Text(Cow<'a, str>),
}

/// A floating-point number, at the precision with which it was recorded.
#[derive(Clone, Copy)]
pub(crate) enum Real {
    Float(f32),
    Double(f64),
}

impl Real {
    #[inline]
    pub(crate) fn exact(self) -> f64 {
        match self {
            Self::Float(real) => real.into(),
            Self::Double(real) => real,
        }
    }

    /// The double with the same decimal digits: 0.1, where [`Self::exact`] gives 0.10000000149.
    pub(crate) fn decimal(self) -> f64 {
        match self {
            Self::Float(real) => real.to_string().parse().unwrap_or(real.into()),
            Self::Double(real) => real,
        }
    }
}

/// The unit of a number that is no time.
pub(crate) fn unit_name(unit: Unit) -> Option<&'static str> {
    Some(match unit {
        Unit::Bytes => "bytes",
        Unit::Bits => "bits",
        Unit::BytesPerSecond => "bytes/s",
        Unit::BitsPerSecond => "bits/s",
        Unit::Hertz => "Hz",
        Unit::Percentage => "fraction",
        _ => return None,
    })
}

/// `2025-03-01 14:00:00.000000`, in UTC: spreadsheets take a time with a `T` or a zone for text.
pub(crate) fn date_and_time(epoch_nanos: i128) -> String {
    let (date, time, nanos) = units::calendar(epoch_nanos);
    format!("{date} {time}.{:06}", nanos / 1000)
}
