//! A field of a type that is defined at run time: how it is checked, declared and written.

use jfr_annotations::name::check_field_name;
use jfr_annotations::{FieldDeclaration, FieldKind, Invalid, TimeUnit, Unit};
use jfr_core::Encoder;

use super::Value;
use crate::field::time::{recorded_unit, time};

/// What a [`Field`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Takes a `bool`. A missing one is `false`.
    Bool,
    /// Takes any integer that fits an `i64`. Tools show a missing one as N/A.
    Integer,
    /// Takes any integer that fits a `u64`. A missing one is 0.
    Unsigned,
    /// Takes any number, as an `f64`. A missing one is NaN.
    Float,
    /// Takes any value, as text. A missing one is null.
    Text,
}

/// One field in the definition of a [`Type`](super::Type).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Field {
    pub(super) name: String,
    kind: Kind,
    label: Option<String>,
    description: Option<String>,
    unit: Option<Unit>,
}

impl Field {
    /// A field with no label, description or unit.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, label: None, description: None, unit: None }
    }

    /// The name shown to people.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// What the field means.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// What its numbers measure. Times and addresses are integers. A time is converted to a unit
    /// that every reader knows, and a missing one is N/A.
    pub fn unit(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    /// Checks the name and the unit. A unit on the wrong kind would make the JDK's tools fail on
    /// the whole file.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        check_field_name(&self.name)?;
        let problem = match (self.kind, self.unit) {
            (Kind::Bool | Kind::Text, Some(_)) => "only a number has a unit",
            (_, Some(Unit::Timespan(TimeUnit::Ticks) | Unit::Timestamp(TimeUnit::Ticks))) => {
                "only the recorder counts in ticks; use nanoseconds"
            }
            (Kind::Float, Some(Unit::Timespan(_) | Unit::Timestamp(_) | Unit::MemoryAddress)) => {
                "a time or an address is an integer; change the field's kind"
            }
            _ => return Ok(()),
        };
        Err(Invalid::new(problem).within(&self.name))
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.label).chain(&self.description)
    }

    pub(super) fn declare(&'static self) -> FieldDeclaration {
        let kind = match self.kind {
            Kind::Bool => FieldKind::Boolean,
            Kind::Unsigned if self.time_unit().is_none() => FieldKind::UnsignedLong,
            Kind::Integer | Kind::Unsigned => FieldKind::Long,
            Kind::Float => FieldKind::Double,
            Kind::Text => FieldKind::String,
        };
        FieldDeclaration {
            name: &self.name,
            label: self.label.as_deref(),
            description: self.description.as_deref(),
            kind,
            unit: self.unit.map(recorded_unit),
            contextual: false,
        }
    }

    fn time_unit(&self) -> Option<Unit> {
        self.unit.filter(|unit| matches!(unit, Unit::Timespan(_) | Unit::Timestamp(_)))
    }

    pub(super) fn encoding(&self) -> FieldEncoding {
        FieldEncoding { kind: self.kind, time_unit: self.time_unit() }
    }
}

/// The part of a field that a commit needs. It is small, so that those of one type mostly share a
/// cache line.
#[derive(Clone, Copy)]
pub(super) struct FieldEncoding {
    kind: Kind,
    time_unit: Option<Unit>,
}

impl FieldEncoding {
    /// Writes the value as the field's declared kind, or as missing if it does not fit.
    #[inline]
    pub(super) fn encode(self, value: &Value<'_>, out: &mut Encoder<'_>) {
        match (self.kind, *value) {
            (Kind::Text, Value::Text(text)) => out.string(text),
            (Kind::Text, Value::Missing) => out.null(),
            (Kind::Text, _) => out.display(value),
            (Kind::Bool, _) => out.boolean(*value == Value::Bool(true)),
            (Kind::Float, _) => out.double(value.float().unwrap_or(f64::NAN)),
            (Kind::Integer | Kind::Unsigned, _) => out.long(match (self.time_unit, self.kind) {
                (Some(unit), _) => time(value.integer(), unit),
                (None, Kind::Unsigned) => value.integer().map_or(0, u64::cast_signed),
                (None, _) => value.integer().unwrap_or(i64::MIN),
            }),
        }
    }
}
