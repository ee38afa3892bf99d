//! The descriptor of an event type.

use std::fmt;

use crate::FieldDescriptor;

/// Describes a kind of event: its name, its fields and its default settings.
///
/// `Display` lists all of it for people, and serde's `Serialize` for programs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventType(EventSpec);

/// The parts of an [`EventType`]. `jfr` does not export it, so that it can grow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each part is described at its getter")]
pub struct EventSpec {
    pub name: String,
    pub label: Option<String>,
    pub description: Option<String>,
    pub categories: Vec<String>,
    pub experimental: bool,
    pub fields: Vec<FieldDescriptor>,
    pub default_settings: Vec<(String, String)>,
    pub location: Option<SourceLocation>,
}

impl EventSpec {
    /// Parses `file:line:column`. This is not a method of [`SourceLocation`], where users could
    /// call it.
    pub fn parse_location(text: &str) -> Option<SourceLocation> {
        let (rest, column) = text.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(SourceLocation::new(file, line.parse().ok()?, column.parse().ok()?))
    }
}

#[doc(hidden)]
impl From<EventSpec> for EventType {
    fn from(spec: EventSpec) -> Self {
        Self(spec)
    }
}

impl EventType {
    /// The name by which settings and tools refer to the type, such as `demo.RestCall`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name to show to people, if the type has one.
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// What an event of this type means, if it says.
    pub fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    /// The type's place in the tree that tools show, from the root down.
    pub fn categories(&self) -> &[String] {
        &self.0.categories
    }

    /// Whether the type is marked as one that may still change.
    pub fn is_experimental(&self) -> bool {
        self.0.experimental
    }

    /// The fields in recorded order, beginning with the common ones, such as `startTime`.
    pub fn fields(&self) -> &[FieldDescriptor] {
        &self.0.fields
    }

    /// The field with this name.
    pub fn field(&self, name: &str) -> Option<&FieldDescriptor> {
        self.fields().iter().find(|field| field.name() == name)
    }

    /// Each setting's name, and the value that holds unless a recording gives another:
    /// `("threshold", "1 ms")`.
    pub fn default_settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.default_settings.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The default value of the setting with this name.
    pub fn default_setting(&self, name: &str) -> Option<&str> {
        self.default_settings().find_map(|(each, value)| (each == name).then_some(value))
    }

    /// Where the type is declared, if that is in Rust code.
    pub fn location(&self) -> Option<&SourceLocation> {
        self.0.location.as_ref()
    }
}

/// A place in Rust source code. It is displayed as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLocation {
    file: String,
    line: u32,
    column: u32,
}

impl SourceLocation {
    pub(crate) fn new(file: &str, line: u32, column: u32) -> Self {
        Self { file: file.to_owned(), line, column }
    }

    /// The file's path, as the compiler was given it.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The column, counted from 1.
    pub fn column(&self) -> u32 {
        self.column
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
