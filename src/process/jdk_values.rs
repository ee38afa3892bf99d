//! Values as the JDK writes them in its own types, where a missing one is -1.
//!
//! Mission Control does not know the N/A that `None` is recorded as, and shows it as -8 EiB.

use std::time::Duration;

use jfr_annotations::{TimeUnit, Unit};

use crate::__private::Shape;
use crate::field::Field;
use crate::runtime::Encoder;

pub(super) const MISSING: i64 = -1;

pub(super) fn or_missing(value: Option<impl TryInto<i64>>) -> i64 {
    value.map_or(MISSING, |value| value.try_into().unwrap_or(i64::MAX))
}

pub(super) fn nanos_or_missing(time: Option<Duration>) -> i64 {
    or_missing(time.map(|time| time.as_nanos()))
}

/// A time that is recorded in microseconds. The derive's own attribute would convert it.
pub(super) struct Microseconds(pub(super) Option<Duration>);

impl Field for Microseconds {
    const __SHAPE: Shape = Shape::time(Unit::Timespan(TimeUnit::Microseconds));

    fn __encode(&self, out: &mut Encoder<'_>) {
        out.long(or_missing(self.0.map(|time| time.as_micros())));
    }
}
