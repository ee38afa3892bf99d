//! The descriptor of one field.

use crate::Unit;

/// Describes one field of an [`EventType`](crate::EventType).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldDescriptor(FieldSpec);

/// The parts of a [`FieldDescriptor`]. `jfr` does not export it, so that it can grow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each part is described at its getter")]
pub struct FieldSpec {
    pub name: String,
    pub label: Option<String>,
    pub description: Option<String>,
    pub type_name: String,
    pub unit: Option<Unit>,
    pub unsigned: bool,
    pub array: bool,
    pub contextual: bool,
}

#[doc(hidden)]
impl From<FieldSpec> for FieldDescriptor {
    fn from(spec: FieldSpec) -> Self {
        Self(spec)
    }
}

impl FieldDescriptor {
    /// The name by which the field is looked up.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name to show to people, if the field has one.
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// What the field means, if it says.
    pub fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    /// The type that the field has in a recording, such as `long` or `java.lang.String`.
    pub fn type_name(&self) -> &str {
        &self.0.type_name
    }

    /// What the recorded number measures.
    pub fn unit(&self) -> Option<Unit> {
        self.0.unit
    }

    /// Whether the top bit of the recorded integer is part of its magnitude, and no sign.
    pub fn is_unsigned(&self) -> bool {
        self.0.unsigned
    }

    /// Whether the field holds a list of values. Only other producers write such fields.
    pub fn is_array(&self) -> bool {
        self.0.array
    }

    /// Whether the JDK's tools show the value beside the other events that the thread recorded
    /// during this one.
    pub fn is_contextual(&self) -> bool {
        self.0.contextual
    }
}
