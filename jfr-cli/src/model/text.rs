//! Any value, on one line.

use jfr_format::raw::Slot;
use jfr_format::read::{Struct, Unit, Value};

use crate::event_filter::name_of;
use crate::units::{self, ABSENT, Precision};

/// How many elements of a list, or fields of a struct, are shown.
const PARTS: usize = 8;

/// How deep lists and structs are opened. Constants can refer to each other in a circle.
const DEPTH: u32 = 2;

/// How many characters a cell can show.
const MAX_CHARS: usize = 1000;

pub(crate) fn text(slot: Slot<'_>, precision: Precision) -> String {
    nested(slot, &|slot| units::measure(slot, precision), DEPTH)
}

/// The exact text, with moments in UTC and marked so.
pub(crate) fn text_in_utc(slot: Slot<'_>) -> String {
    let measure = |slot: Slot<'_>| {
        let text = units::measure_in_zone(slot, 0, Precision::Exact)?;
        let is_moment = matches!(slot.field.unit, Some(Unit::Timestamp(_))) && text != ABSENT;
        Some(if is_moment { text + " UTC" } else { text })
    };
    nested(slot, &measure, DEPTH)
}

/// The text, cut after [`MAX_CHARS`].
pub(crate) fn clipped(text: String) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text,
    }
}

/// `measure` gives the text of a number that has a unit.
fn nested(slot: Slot<'_>, measure: &dyn Fn(Slot<'_>) -> Option<String>, depth: u32) -> String {
    if let Some(text) = measure(slot) {
        return text;
    }
    let inner = |slot| nested(slot, measure, depth - 1);
    match slot.value() {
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
                let part = |slot: Slot<'_>| {
                    format!("{} = {}", slot.field.name, nested(slot, measure, depth - 1))
                };
                format!("{{{}}}", listed(fields.slots().map(part)))
            }
        }),
        Value::Array(_) if depth == 0 => "[…]".to_owned(),
        Value::Array(list) => format!("[{}]", listed(list.slots().map(inner))),
        _ => ABSENT.to_owned(),
    }
}

/// The name that stands for a struct. For a stack trace, that is its top frame's method.
fn label(fields: Struct<'_>) -> Option<String> {
    match fields.type_name() {
        "jdk.types.StackTrace" => {
            let Value::Array(frames) = fields.get("frames").ok()? else { return None };
            match frames.iter().next() {
                Some(Value::Struct(frame)) => method(member(frame, "method")?),
                _ => Some(ABSENT.to_owned()),
            }
        }
        "jdk.types.StackFrame" => method(member(fields, "method")?),
        "jdk.types.Method" => method(fields),
        _ => name_of(fields).map(String::from),
    }
}

fn method(method: Struct<'_>) -> Option<String> {
    let name = name_of(method)?;
    Some(match member(method, "type").and_then(name_of).filter(|class| !class.is_empty()) {
        Some(class) => format!("{class}.{name}"),
        None => name.into_owned(),
    })
}

fn member<'a>(fields: Struct<'a>, name: &str) -> Option<Struct<'a>> {
    match fields.get(name) {
        Ok(Value::Struct(inner)) => Some(inner),
        _ => None,
    }
}

fn listed(parts: impl Iterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.take(PARTS + 1).map(clipped).collect();
    if let Some(beyond) = parts.get_mut(PARTS) {
        "…".clone_into(beyond);
    }
    parts.join(", ")
}
