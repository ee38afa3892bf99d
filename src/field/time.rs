//! Times as fields, in the units that every reader knows.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jfr_annotations::TimeUnit::{Microseconds, Milliseconds, Nanoseconds, Seconds};
use jfr_annotations::Unit::{self, Timespan, Timestamp};

use super::{Field, Shape};
use crate::runtime::Encoder;

/// The unit in which a time that the user counts in `unit` is recorded. Mission Control does not
/// know microseconds, and `jfr print` knows timestamps only in milliseconds.
pub(crate) const fn recorded_unit(unit: Unit) -> Unit {
    match unit {
        Timespan(Microseconds) => Timespan(Nanoseconds),
        Timestamp(_) => Timestamp(Milliseconds),
        unit => unit,
    }
}

/// Converts a count of `unit` to the unit in which it is recorded.
#[inline]
pub fn time(count: Option<i128>, unit: Unit) -> i64 {
    let Some(count) = count else { return i64::MIN };
    saturate(match unit {
        Timespan(Microseconds) | Timestamp(Seconds) => count.saturating_mul(1000),
        Timestamp(Microseconds) => count.div_euclid(1000),
        Timestamp(Nanoseconds) => count.div_euclid(1_000_000),
        _ => count,
    })
}

/// Clamps to the range of an `i64` without `i64::MIN`, which stands for `None`.
#[inline]
fn saturate(count: i128) -> i64 {
    count.clamp((i64::MIN + 1).into(), i64::MAX.into()) as i64
}

#[diagnostic::do_not_recommend]
impl Field for Duration {
    const __SHAPE: Shape = Shape::time(Timespan(Nanoseconds));

    #[inline]
    fn __encode(&self, out: &mut Encoder<'_>) {
        out.long(self.as_nanos().try_into().unwrap_or(i64::MAX));
    }
}

#[diagnostic::do_not_recommend]
impl Field for SystemTime {
    const __SHAPE: Shape = Shape::time(Timestamp(Milliseconds));

    fn __encode(&self, out: &mut Encoder<'_>) {
        out.long(saturate(match self.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_millis().cast_signed(),
            Err(before) => -before.duration().as_nanos().div_ceil(1_000_000).cast_signed(),
        }));
    }
}
