//! The cells of an event or a struct, in their order or by name.

use std::borrow::Cow;

use jfr_format::raw::Class;
use jfr_format::read::{Struct, Value};

use super::{Cell, Column};

/// Reads a struct, or an event through [`as_struct`](jfr_format::read::Event::as_struct).
///
/// Producers leave out many fields, so a field that is missing is treated like one that is null.
pub(crate) trait Fields<'a>: Copy {
    /// The id of the type in its chunk.
    fn schema_id(self) -> u64;

    /// Where the struct lies in its chunk. Events that share a thread or a stack share that place.
    fn position(self) -> usize;

    fn columns(self) -> impl Iterator<Item = Column<'a>>;

    fn cells(self) -> impl Iterator<Item = Cell<'a>>;

    fn cell(self, name: &str) -> Option<Cell<'a>>;

    fn has_column(self, name: &str) -> bool;

    /// The name by which a thread, a class or the like is known.
    fn display_name(self) -> Option<Cow<'a, str>>;

    /// A field's value as it was recorded: a time is a number, and so is N/A.
    fn recorded(self, name: &str) -> Value<'a> {
        self.cell(name).map_or(Value::Null, |cell| cell.0.recorded())
    }

    fn child(self, name: &str) -> Option<Struct<'a>> {
        if let Value::Struct(child) = self.recorded(name) { Some(child) } else { None }
    }

    fn text(self, name: &str) -> Option<Cow<'a, str>> {
        if let Value::String(text) = self.recorded(name) { Some(text) } else { None }
    }

    fn integer(self, name: &str) -> Option<i64> {
        self.cell(name)?.0.integer().map(|integer| integer as i64)
    }

    fn is_set(self, name: &str) -> bool {
        matches!(self.recorded(name), Value::Bool(true))
    }
}

impl<'a> Fields<'a> for Struct<'a> {
    #[inline]
    fn schema_id(self) -> u64 {
        self.class().id
    }

    #[inline]
    fn position(self) -> usize {
        self.offset()
    }

    fn columns(self) -> impl Iterator<Item = Column<'a>> {
        self.class().fields.iter().map(Column)
    }

    fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        self.slots().map(Cell)
    }

    fn cell(self, name: &str) -> Option<Cell<'a>> {
        self.slots().nth(self.class().position(name)?).map(Cell)
    }

    fn has_column(self, name: &str) -> bool {
        self.class().position(name).is_some()
    }

    fn display_name(self) -> Option<Cow<'a, str>> {
        match self.type_name() {
            "java.lang.Thread" => self.text("javaName").or_else(|| self.text("osName")),
            "java.lang.Class" => self.text("name").map(|name| name.replace('/', ".").into()),
            _ => self.text("name"),
        }
    }
}

/// Whether values of this class can have a [`Fields::display_name`].
pub(super) fn has_display_name(class: &Class) -> bool {
    &*class.name == "java.lang.Thread" || class.position("name").is_some()
}
