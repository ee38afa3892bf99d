//! A cell's number as text, with the unit of its column.

use jfr_format::read::{Unit, Value};

use super::{Cell, time};
use crate::units::{self, ABSENT, Precision};

impl Cell<'_> {
    /// The number with its unit, unless the cell holds no number or its column has no unit.
    pub(crate) fn measure(self, precision: Precision) -> Option<String> {
        self.measure_in_zone(time::zone_of_raw(self.0.chunk), precision)
    }

    /// Like [`Self::measure`], but shows a timestamp on a clock that is `zone` seconds ahead of UTC.
    pub(super) fn measure_in_zone(self, zone: i32, precision: Precision) -> Option<String> {
        let slot = self.0;
        let unit = slot.field.unit?;
        let value = slot.recorded();
        let (whole, real) = match value {
            _ if slot.is_absent(&value) => return Some(ABSENT.to_owned()),
            Value::Int(value) => (value.into(), value as f64),
            // The JVM writes -1 for "no limit", in unsigned fields too.
            Value::Unsigned(u64::MAX) => (-1, -1.0),
            Value::Unsigned(value) => (value.into(), value as f64),
            Value::Float(value) => (i128::from(value as i64), value.into()),
            Value::Double(value) => (i128::from(value as i64), value),
            _ => return None,
        };
        Some(match (unit, value) {
            (Unit::Timespan(_), _) => units::timespan(self.nanos()?, precision),
            (Unit::Timestamp(_), _) => units::timestamp(self.nanos()?, zone, precision),
            (Unit::Percentage, _) => units::percentage(real, precision),
            (Unit::MemoryAddress, _) => units::address(whole as u64),
            (Unit::Hertz, Value::Float(value)) => units::frequency(units::float(value)),
            (Unit::Hertz, Value::Double(value)) => units::frequency(units::float(value)),
            (Unit::Hertz, _) => units::frequency(whole),
            (Unit::Bytes, _) => units::bytes(whole, precision),
            (Unit::Bits, _) => units::bits(whole, precision),
            (Unit::BytesPerSecond, _) => units::bytes_per_second(whole, precision),
            (Unit::BitsPerSecond, _) => units::bits_per_second(whole, precision),
            _ => return None,
        })
    }
}
