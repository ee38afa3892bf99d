//! Shows an event to serde.
//!
//! The event is a map of its fields, and each value is decoded only when serde asks for it. Constants
//! can refer to each other without end, so every visit counts against a budget of depth and bytes.

mod access;
mod failure;

use std::borrow::Cow;
use std::cell::Cell;
use std::time::SystemTime;

use serde_core::de::value::{CowStrDeserializer, MapDeserializer};
use serde_core::de::{Error as _, Unexpected, Visitor};
use serde_core::{Deserialize, Deserializer, forward_to_deserialize_any};

use self::access::{Children, MAX_BYTES, VisitBudget};
use self::failure::SerdeError;
use super::{Error, Struct, Value};
use crate::raw::Slot;

pub(super) fn from_struct<'de, T: Deserialize<'de>>(fields: Struct<'de>) -> Result<T, Error> {
    let bytes = Cell::new(MAX_BYTES);
    let root = EventDeserializer { fields, budget: VisitBudget::new(&bytes) };
    T::deserialize(root).map_err(|failure| failure.into_error(fields.type_name()))
}

/// The event itself.
struct EventDeserializer<'de, 'b> {
    fields: Struct<'de>,
    budget: VisitBudget<'b>,
}

impl<'de> Deserializer<'de> for EventDeserializer<'de, '_> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        visitor.visit_map(Children::new(self.fields.slots(), self.budget)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// A field, or an element of one.
#[derive(Clone, Copy)]
struct SlotDeserializer<'de, 'b> {
    slot: Slot<'de>,
    budget: VisitBudget<'b>,
}

impl<'de> SlotDeserializer<'de, '_> {
    /// Counts the text of a decoded value against the budget.
    fn charged(self, value: Value<'de>) -> Result<Value<'de>, SerdeError> {
        if let Value::String(text) = &value {
            self.budget.spend(text.len())?;
        }
        Ok(value)
    }

    fn visit<V: Visitor<'de>>(self, value: Value<'de>, visitor: V) -> Result<V::Value, SerdeError> {
        match self.charged(value)? {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Int(value) => visitor.visit_i64(value),
            Value::Unsigned(value) => visitor.visit_u64(value),
            Value::Float(value) => visitor.visit_f32(value),
            Value::Double(value) => visitor.visit_f64(value),
            Value::Char(value) => visitor.visit_char(value),
            Value::String(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
            Value::String(Cow::Owned(text)) => visitor.visit_string(text),
            Value::Duration(span) => {
                let parts = [("secs", span.as_secs()), ("nanos", span.subsec_nanos().into())];
                visitor.visit_map(MapDeserializer::new(parts.into_iter()))
            }
            Value::Time(time) => visitor.visit_map(MapDeserializer::new(time_parts(time))),
            Value::Struct(fields) => visitor.visit_map(Children::new(fields.slots(), self.budget)?),
            Value::Array(array) => {
                let mut elements = Children::new(array.slots(), self.budget)?;
                let value = visitor.visit_seq(&mut elements)?;
                elements.expect_len(array.len()).map(|()| value)
            }
        }
    }
}

/// Serde's form of a `SystemTime`. Before 1970 the seconds are negative, which that type refuses.
fn time_parts(time: SystemTime) -> impl Iterator<Item = (&'static str, i64)> {
    const SECOND: i128 = 1_000_000_000;
    let nanos = match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => after.as_nanos().cast_signed(),
        Err(before) => -before.duration().as_nanos().cast_signed(),
    };
    let seconds = nanos.div_euclid(SECOND) as i64;
    let nanos = nanos.rem_euclid(SECOND) as i64;
    [("secs_since_epoch", seconds), ("nanos_since_epoch", nanos)].into_iter()
}

/// A number is read as it was recorded, also if it stands for a time or for N/A.
macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
            self.visit(self.slot.recorded(), visitor)
        }
    )*};
}

/// These are recorded as text where the format has no type for them.
macro_rules! parsed {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
            let value = self.slot.recorded();
            match if let Value::String(text) = &value { text.parse().ok() } else { None } {
                Some(parsed) => self.charged(value).and_then(|_| visitor.$visit(parsed)),
                None => self.visit(value, visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for SlotDeserializer<'de, '_> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        self.visit(self.slot.value(), visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        if self.slot.is_absent(&self.slot.recorded()) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        // Serde would speak of the parts of a time, which the user never named.
        let found = match (name, self.slot.value()) {
            ("SystemTime", Value::Duration(_)) => "a length of time",
            ("Duration", Value::Time(_)) => "a point in time",
            (_, value) => return self.visit(value, visitor),
        };
        Err(SerdeError::invalid_type(Unexpected::Other(found), &visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        match self.charged(self.slot.value())? {
            Value::String(name) => visitor.visit_enum(CowStrDeserializer::new(name)),
            other => self.visit(other, visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        visitor.visit_unit()
    }

    numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_f32
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64
    }

    parsed! { deserialize_bool visit_bool deserialize_i128 visit_i128 deserialize_u128 visit_u128 }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier
    }
}
