//! How a Rust type is declared in a recording, and which units it can take.

use jfr_annotations::{FieldDeclaration, FieldKind, Unit};

use super::time;

/// How a Rust type is declared in a recording.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub(super) kind: FieldKind,
    unit: Option<Unit>,
    is_integer: bool,
}

impl Shape {
    /// A string.
    pub const TEXT: Self = Self::other(FieldKind::String);

    pub(super) const fn integer(kind: FieldKind) -> Self {
        Self { kind, unit: None, is_integer: true }
    }

    pub(crate) const fn time(unit: Unit) -> Self {
        Self { kind: FieldKind::Long, unit: Some(unit), is_integer: false }
    }

    pub(super) const fn other(kind: FieldKind) -> Self {
        Self { kind, unit: None, is_integer: false }
    }

    /// The shape of an `Option` of this type, which needs a spare value for `None`.
    pub(super) const fn optional(self) -> Self {
        let kind = match self.kind {
            FieldKind::Boolean => FieldKind::String,
            FieldKind::Short => FieldKind::Int,
            // JDK 25 would show `None` as 9223372036854775808.
            FieldKind::UnsignedLong => FieldKind::Long,
            kind => kind,
        };
        Self { kind, ..self }
    }

    /// Declares a field of this shape.
    pub const fn field(
        self,
        name: &'static str,
        label: Option<&'static str>,
        description: Option<&'static str>,
        contextual: bool,
    ) -> FieldDeclaration {
        FieldDeclaration { name, label, description, kind: self.kind, unit: self.unit, contextual }
    }
}

/// The shape of a field whose attribute gives it a unit.
///
/// # Panics
///
/// If the type cannot have that unit, which would make the JDK's tools fail on the whole file. This
/// runs at compile time, so the panic is the user's compile error.
#[track_caller]
pub const fn measured(shape: Shape, unit: Unit) -> Shape {
    assert!(
        shape.unit.is_none(),
        "a `Duration` or `SystemTime` has its unit already: remove this attribute"
    );
    if matches!(unit, Unit::Timespan(_) | Unit::Timestamp(_)) {
        assert!(
            shape.is_integer,
            "a time is counted in an integer: change the field's type, or remove this attribute"
        );
        return Shape::time(time::recorded_unit(unit));
    }
    match shape.kind {
        FieldKind::Short | FieldKind::Int | FieldKind::Long | FieldKind::UnsignedLong => {}
        FieldKind::Float | FieldKind::Double => assert!(
            !matches!(unit, Unit::MemoryAddress),
            "an address is an integer: make the field a `usize`, or remove this attribute"
        ),
        _ if shape.is_integer => panic!(
            "a 128-bit integer is recorded as text: make the field 64 bits, or remove this attribute"
        ),
        _ => panic!("only a number has a unit: change the field's type, or remove this attribute"),
    }
    Shape { unit: Some(unit), ..shape }
}
