//! A field's value as other tools can take it: a number in a fixed unit, or text.

use std::borrow::Cow;

use jfr_format::raw::Slot;
use jfr_format::read::{Unit, Value};

use crate::cell;
use crate::units::{self, FOREVER, Precision};

pub(super) enum Datum<'a> {
    Absent,
    Flag(bool),
    Whole(i128),
    Real(f64),
    Address(u64),
    /// Nanoseconds.
    Span(i128),
    /// Nanoseconds since the Unix epoch.
    Moment(i128),
    Text(Cow<'a, str>),
}

impl<'a> Datum<'a> {
    pub(super) fn of(slot: Slot<'a>) -> Self {
        let value = slot.recorded();
        if slot.is_absent(&value) {
            return Self::Absent;
        }
        let whole = match value {
            Value::Int(whole) => i128::from(whole),
            Value::Unsigned(whole) => i128::from(whole),
            Value::Bool(flag) => return Self::Flag(flag),
            // By way of its digits, so that 0.1 does not become 0.10000000149.
            Value::Float(real) => return Self::Real(real.to_string().parse().unwrap_or(f64::NAN)),
            Value::Double(real) => return Self::Real(real),
            Value::String(text) => return Self::Text(text),
            _ => return Self::Text(cell::text(slot, Precision::Exact).into()),
        };
        let nanos = || units::nanos(slot, slot.chunk.clock());
        match slot.field.unit {
            Some(Unit::Timespan(_)) => match nanos() {
                Some(FOREVER) => Self::Real(f64::INFINITY),
                nanos => nanos.map_or(Self::Absent, Self::Span),
            },
            Some(Unit::Timestamp(_)) => nanos().map_or(Self::Absent, Self::Moment),
            Some(Unit::MemoryAddress) => Self::Address(whole as u64),
            _ => Self::Whole(whole),
        }
    }
}

/// The unit of a number that is no time.
pub(super) fn unit_name(unit: Unit) -> Option<&'static str> {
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
pub(super) fn date_and_time(epoch_nanos: i128) -> String {
    let (date, time, nanos) = units::calendar(epoch_nanos);
    format!("{date} {time}.{:06}", nanos / 1000)
}
