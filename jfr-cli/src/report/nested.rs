//! Field values exactly as `--where` sees them, so that the page's filter gives the same answers.
//!
//! A struct, such as a thread or a class, is stored once and referred to by its number.
//! `web/src/field-path.js` reads the result.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use jfr_format::raw::{ClassIndex, Encoding, Field, Metadata, Slot};
use jfr_format::read::{Struct, Unit, Value};
use serde_json::{Map, Value as Json, json};

use super::text::clipped;
use crate::event_filter::unwrapped;
use crate::units;

/// The structs of rows may take this many bytes. Threads may go on to twice as many.
const MAX_BYTES: usize = 1_000_000;

/// How many structs deep the page can look. Constants can refer to each other in a circle.
const MAX_DEPTH: u32 = 4;

const MAX_ELEMENTS: usize = 100;
const MAX_TEXT: usize = 500;

/// The page's numbers are exact up to here.
const MAX_EXACT: i128 = 1 << 53;

#[derive(Default)]
pub(super) struct Structs {
    /// The number of each struct, by its JSON.
    numbers: HashMap<String, usize>,
    bytes: usize,
    /// The structs of this chunk, by class id, offset and depth.
    known: HashMap<(u64, usize, u32), Json>,
}

impl Structs {
    pub(super) fn begin_chunk(&mut self) {
        self.known.clear();
    }

    /// The value of a row's field.
    pub(super) fn value(&mut self, slot: Slot<'_>) -> Json {
        self.nested(slot, MAX_DEPTH, MAX_BYTES)
    }

    /// The value of a thread, for which there is room even when rows have filled the table.
    pub(super) fn thread(&mut self, slot: Slot<'_>) -> Json {
        self.nested(slot, MAX_DEPTH, 2 * MAX_BYTES)
    }

    fn nested(&mut self, slot: Slot<'_>, depth: u32, limit: usize) -> Json {
        match slot.value() {
            Value::Struct(fields) => self.number(fields, depth, limit),
            Value::Array(list) => {
                let mut elements = Vec::new();
                for element in list.slots() {
                    if elements.len() == MAX_ELEMENTS || matches!(element.value(), Value::Array(_))
                    {
                        elements.push(left_out());
                        break;
                    }
                    elements.push(self.nested(element, depth, limit));
                }
                elements.into()
            }
            Value::String(text) => clipped(&text, MAX_TEXT).into(),
            _ => scalar(slot),
        }
    }

    fn number(&mut self, fields: Struct<'_>, depth: u32, limit: usize) -> Json {
        let place = (fields.class().id, fields.offset(), depth);
        if let Some(number) = self.known.get(&place) {
            return number.clone();
        }
        if depth == 0 || self.bytes > limit || fields.type_name() == "jdk.types.StackTrace" {
            return left_out();
        }
        let mut object = Map::new();
        for slot in fields.slots().take(MAX_ELEMENTS) {
            let name = clipped(&slot.field.name, MAX_TEXT).into_owned();
            object.insert(name, self.nested(slot, depth - 1, limit));
        }
        let text = Json::Object(object).to_string();
        let next = self.numbers.len();
        if !self.numbers.contains_key(&text) {
            self.bytes += text.len();
        }
        let number = Json::from(*self.numbers.entry(text).or_insert(next));
        self.known.insert(place, number.clone());
        number
    }

    /// The structs in the order of their numbers.
    pub(super) fn finish(self) -> Json {
        let mut structs: Vec<_> = self.numbers.into_iter().collect();
        structs.sort_unstable_by_key(|(_, number)| *number);
        structs
            .iter()
            .map(|(text, _)| serde_json::from_str::<Json>(text).unwrap_or_default())
            .collect()
    }
}

/// Stands for a value that the page does not hold.
pub(super) fn left_out() -> Json {
    json!({})
}

/// A number, flag or character without rounding. Times are nanoseconds, moments since 1970.
pub(super) fn scalar(slot: Slot<'_>) -> Json {
    let real = |real: f64| if real.is_finite() { real.into() } else { units::float(real).into() };
    match slot.value() {
        Value::Bool(flag) => flag.into(),
        Value::Char(c) => c.to_string().into(),
        Value::Duration(Duration::MAX) => "Forever".into(),
        Value::Duration(span) => whole(span.as_nanos().cast_signed()),
        Value::Time(time) => whole(units::epoch_nanos(time)),
        Value::Int(count) if matches!(slot.field.unit, Some(Unit::Timespan(_))) => {
            whole(units::nanos(slot, slot.chunk.clock()).unwrap_or(count.into()))
        }
        Value::Int(number) => whole(number.into()),
        Value::Unsigned(number) => whole(number.into()),
        // By way of its digits, or 0.1 would be shown as 0.10000000149011612.
        Value::Float(number) => real(number.to_string().parse().unwrap_or(number.into())),
        Value::Double(number) => real(number),
        _ => Json::Null,
    }
}

/// The number, as text if the page would round it.
pub(super) fn whole(number: i128) -> Json {
    if number.abs() < MAX_EXACT { (number as i64).into() } else { number.to_string().into() }
}

/// What kinds of value the fields of each struct type hold.
#[derive(Default)]
pub(super) struct Shapes(BTreeMap<String, Vec<Json>>);

impl Shapes {
    /// Describes a field, and takes note of the struct types that it leads to.
    pub(super) fn add(&mut self, metadata: &Metadata, field: &Field) -> Json {
        let mut pending = Vec::new();
        let shape = shape_of(metadata, field, &mut pending);
        while let Some(class) = pending.pop() {
            let class = &metadata[class];
            let name = clipped(&class.name, MAX_TEXT);
            if !self.0.contains_key(&*name) && self.0.len() < 10 * MAX_ELEMENTS {
                let fields = class.fields.iter().take(MAX_ELEMENTS);
                let fields = fields.map(|field| shape_of(metadata, field, &mut pending));
                self.0.insert(name.into_owned(), fields.collect());
            }
        }
        shape
    }

    pub(super) fn finish(self) -> Json {
        json!(self.0.into_iter().collect::<Vec<_>>())
    }
}

/// Adds the field's type to `pending` if it is a struct.
fn shape_of(metadata: &Metadata, field: &Field, pending: &mut Vec<ClassIndex>) -> Json {
    let (encoding, is_list) = unwrapped(metadata, field);
    let mut struct_name = None;
    let kind = match encoding {
        Encoding::Struct(class) => {
            pending.push(class);
            struct_name = Some(clipped(&metadata[class].name, MAX_TEXT));
            "struct"
        }
        Encoding::String | Encoding::Char => "text",
        Encoding::Boolean => "flag",
        Encoding::Float => "float",
        Encoding::Double => "double",
        _ => "whole",
    };
    json!({
        "name": clipped(&field.name, MAX_TEXT),
        "kind": kind,
        "unit": field.unit.map(|unit| unit.to_string()),
        "isList": is_list,
        "struct": struct_name,
    })
}
