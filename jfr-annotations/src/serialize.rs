//! Descriptors through serde. Written out, so that users need not compile `serde_derive`.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::{EventType, FieldDescriptor, SourceLocation, Unit};

/// Serializes a struct from `key: value` pairs.
macro_rules! record {
    ($serializer:expr, $name:literal { $($key:ident: $value:expr,)* }) => {{
        let mut record = $serializer.serialize_struct($name, [$(stringify!($key)),*].len())?;
        $(record.serialize_field(stringify!($key), &$value)?;)*
        record.end()
    }};
}

impl Serialize for EventType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        record!(serializer, "EventType" {
            name: self.name(),
            label: self.label(),
            description: self.description(),
            categories: self.categories(),
            experimental: self.is_experimental(),
            default_settings: DefaultSettings(self),
            location: self.location(),
            fields: self.fields(),
        })
    }
}

impl Serialize for FieldDescriptor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        record!(serializer, "FieldDescriptor" {
            name: self.name(),
            label: self.label(),
            description: self.description(),
            type_name: self.type_name(),
            unit: self.unit(),
            unsigned: self.is_unsigned(),
            array: self.is_array(),
            contextual: self.is_contextual(),
        })
    }
}

impl Serialize for SourceLocation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        record!(serializer, "SourceLocation" {
            file: self.file(),
            line: self.line(),
            column: self.column(),
        })
    }
}

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

struct DefaultSettings<'a>(&'a EventType);

impl Serialize for DefaultSettings<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.default_settings())
    }
}
