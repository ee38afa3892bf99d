//! Any cell as one line of text.

use jfr_format::read::{Struct, Unit, Value};

use super::{CallStack, Cell, Fields, Notation};
use crate::units::{self, ABSENT, Precision};

/// How many elements of a list, or fields of a struct, are shown.
const PARTS: usize = 8;

/// How deep lists and structs are opened. Constants can refer to each other in a circle.
const DEPTH: u32 = 2;

/// How many characters a cell can show.
const MAX_CHARS: usize = 1000;

impl Cell<'_> {
    /// The value on one line, with moments in the recording's local time.
    pub(crate) fn text(self, precision: Precision) -> String {
        nested(self, &|cell| cell.measure(precision), DEPTH)
    }

    /// The value on one line with all its digits, and with moments in UTC and marked so.
    pub(crate) fn text_in_utc(self) -> String {
        let measure = |cell: Cell<'_>| {
            let text = cell.measure_in_zone(0, Precision::Exact)?;
            let is_moment =
                matches!(cell.column().unit(), Some(Unit::Timestamp(_))) && text != ABSENT;
            Some(if is_moment { text + " UTC" } else { text })
        };
        nested(self, &measure, DEPTH)
    }
}

/// The text, cut after [`MAX_CHARS`].
pub(crate) fn clipped(text: String) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text,
    }
}

/// `measure` gives the text of a number that has a unit.
fn nested(cell: Cell<'_>, measure: &dyn Fn(Cell<'_>) -> Option<String>, depth: u32) -> String {
    if let Some(text) = measure(cell) {
        return text;
    }
    let inner = |cell| nested(cell, measure, depth - 1);
    match cell.0.value() {
        Value::Bool(flag) => flag.to_string(),
        Value::Int(whole) => whole.to_string(),
        Value::Unsigned(whole) => whole.to_string(),
        Value::Float(real) => units::float(real),
        Value::Double(real) => units::float(real),
        Value::Char(c) => c.to_string(),
        Value::String(text) => text.into_owned(),
        Value::Struct(fields) => label(fields).unwrap_or_else(|| match depth {
            0 => "{…}".to_owned(),
            _ => {
                let part = |cell: Cell<'_>| {
                    format!("{} = {}", cell.column().name(), nested(cell, measure, depth - 1))
                };
                format!("{{{}}}", listed(fields.cells().map(part)))
            }
        }),
        Value::Array(_) if depth == 0 => "[…]".to_owned(),
        Value::Array(list) => format!("[{}]", listed(list.slots().map(Cell).map(inner))),
        _ => ABSENT.to_owned(),
    }
}

/// The name that stands for a struct. For a stack trace, that is its top frame's method.
fn label(fields: Struct<'_>) -> Option<String> {
    match fields.type_name() {
        "jdk.types.StackTrace" => match CallStack(fields).frames().next() {
            Some(frame) => method_label(frame.0.child("method")?),
            None => Some(ABSENT.to_owned()),
        },
        "jdk.types.StackFrame" => method_label(fields.child("method")?),
        "jdk.types.Method" => method_label(fields),
        _ => fields.display_name().map(String::from),
    }
}

fn method_label(method: Struct<'_>) -> Option<String> {
    method.text("name").map(|_| Notation::Java.name(method))
}

fn listed(parts: impl Iterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.take(PARTS + 1).map(clipped).collect();
    if let Some(beyond) = parts.get_mut(PARTS) {
        "…".clone_into(beyond);
    }
    parts.join(", ")
}
