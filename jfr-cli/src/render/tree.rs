//! Walks an event's values for the formats that show all of them: JSON and XML.

use std::marker::PhantomData;
use std::rc::Rc;

use anyhow::{Result, bail};
use foldhash::HashMap;
use jfr_format::raw::{Chunk, Class, Cursor, Encoding, Field, Slot, Text};
use jfr_format::read::{Event, Struct, Unit, Value};

use super::iso::{TimeBase, Times};
use super::kept::{Kept, Reference};
use super::syntax::{Kind, Place, Syntax};
use crate::float;

/// Deeper values are shown as null. The JVM's longest paths to a leaked object take half of this.
const MAX_DEPTH: usize = 1024;

/// Constants that refer to each other can make a few bytes into any amount of text.
const MAX_EVENT_SIZE: usize = 256 << 20;

/// Writes the events of one chunk.
pub(super) struct Tree<'a, S> {
    chunk: &'a Chunk,
    stack_depth: usize,
    times: Times,
    /// By the address of the class, which stays while the chunk does.
    names: HashMap<*const Class, Rc<Names>>,
    kept: Kept,
    /// The constants that are being written, each inside the one before.
    path: Vec<Constant>,
    /// How often a constant was met inside itself.
    circles: u64,
    /// The length at which the output holds too much of the current event.
    limit: usize,
    syntax: PhantomData<S>,
}

/// The offset of a struct in a pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Constant(usize);

/// The names of a class and its fields, escaped.
struct Names {
    class: Vec<u8>,
    fields: Vec<Name>,
}

struct Name {
    escaped: Vec<u8>,
    /// What opens the field in an event if it holds a literal, and if it holds text.
    openings: [Vec<u8>; 2],
}

struct TooLarge;

impl<'a, S: Syntax> Tree<'a, S> {
    pub(super) fn new(chunk: &'a Chunk, base: TimeBase, stack_depth: usize) -> Self {
        Self {
            chunk,
            stack_depth,
            times: Times::new(base),
            names: HashMap::default(),
            kept: Kept::default(),
            path: Vec::new(),
            circles: 0,
            limit: 0,
            syntax: PhantomData,
        }
    }

    /// Appends the whole event, or nothing.
    pub(super) fn event(&mut self, event: &Event, is_first: bool, out: &mut Vec<u8>) -> Result<()> {
        let (start, fields) = (out.len(), event.as_struct());
        let names = self.names(fields.class());
        self.limit = start + MAX_EVENT_SIZE;
        S::open_event(&names.class, is_first, out);
        if let Err(TooLarge) = self.fields(fields, &names, 0, out) {
            out.truncate(start);
            self.path.clear();
            let (name, limit) = (event.name(), MAX_EVENT_SIZE >> 20);
            let origin = self.chunk.origin();
            let (chunk, offset) = (origin.number, origin.offset + fields.offset() as u64);
            bail!(
                "chunk {chunk}, offset {offset}: an event of type {name} expands to more than {limit} MiB"
            );
        }
        S::close_event(out);
        Ok(())
    }

    fn names(&mut self, class: &Class) -> Rc<Names> {
        let escaped = |name: &str| {
            let mut out = Vec::new();
            S::escape(name, &mut out);
            out
        };
        Rc::clone(self.names.entry(class).or_insert_with(|| {
            let fields = class.fields.iter().enumerate().map(|(index, field)| {
                let escaped = escaped(&field.name);
                let openings = [Kind::Literal, Kind::Text].map(|kind| {
                    let mut out = Vec::new();
                    S::open(Place { index, name: Some(&escaped) }, kind, 0, &mut out);
                    out
                });
                Name { escaped, openings }
            });
            let fields = fields.collect();
            Rc::new(Names { class: escaped(&class.name), fields })
        }))
    }

    fn fields(
        &mut self,
        fields: Struct<'_>,
        names: &Names,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), TooLarge> {
        let mut cursor = Cursor::new(self.chunk.bytes(), fields.offset());
        for (index, (field, name)) in fields.class().fields.iter().zip(&names.fields).enumerate() {
            if out.len() > self.limit {
                return Err(TooLarge);
            }
            let slot = Slot::new(self.chunk, field, cursor.position());
            let place = Place { index, name: Some(&name.escaped) };
            if let (Encoding::Key(_), false) = (field.encoding, field.array) {
                let Ok(key) = cursor.varint() else { break };
                self.reference(slot, key, place, depth, out)?;
            } else if let Some(after) =
                (depth == 0).then(|| self.plain(field, name, cursor, out)).flatten()
            {
                cursor = after;
            } else {
                self.value(slot, place, depth, out)?;
                // The last may be a long array.
                if index + 1 < names.fields.len() {
                    _ = self.chunk.metadata().skip_field(field, &mut cursor);
                }
            }
        }
        Ok(())
    }

    /// A short cut for an event's integers, times and strings. Gives the cursor after the field.
    #[inline(always)]
    fn plain(
        &mut self,
        field: &Field,
        Name { openings: [literal, text], .. }: &Name,
        mut cursor: Cursor<'a>,
        out: &mut Vec<u8>,
    ) -> Option<Cursor<'a>> {
        let number = match field.encoding {
            _ if field.array || field.unsigned => return None,
            Encoding::Long => cursor.varint().ok()?.cast_signed(),
            Encoding::Int => (cursor.varint().ok()? as i32).into(),
            Encoding::String => {
                let Ok(Text::Inline(string)) = cursor.text() else { return None };
                out.extend_from_slice(text);
                S::escape(&string, out);
                S::close(Kind::Text, 0, out);
                return Some(cursor);
            }
            _ => return None,
        };
        let kind = if is_time(field) { Kind::Text } else { Kind::Literal };
        out.extend_from_slice(if is_time(field) { text } else { literal });
        self.integer(field, number, out);
        S::close(kind, 0, out);
        Some(cursor)
    }

    #[inline(always)]
    fn integer(&mut self, field: &Field, number: i64, out: &mut Vec<u8>) {
        match field.unit {
            Some(Unit::Timestamp(unit)) => self.times.timestamp(number, unit, out),
            Some(Unit::Timespan(unit)) => self.times.timespan(number, unit, out),
            _ => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        }
    }

    /// A field that holds a key. Its text is copied if it was written before.
    #[inline(always)]
    fn reference(
        &mut self,
        slot: Slot<'_>,
        key: u64,
        place: Place<'_>,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), TooLarge> {
        let reference = Reference { field: slot.field, key, depth };
        if let Some(text) = self.kept.get(reference) {
            out.extend_from_slice(text);
            return Ok(());
        }
        let (start, circles) = (out.len(), self.circles);
        self.value(slot, place, depth, out)?;
        // Where a circle is cut depends on where it was entered.
        if circles == self.circles {
            self.kept.insert(reference, &out[start..]);
        }
        Ok(())
    }

    fn value(
        &mut self,
        slot: Slot<'_>,
        place: Place<'_>,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), TooLarge> {
        if out.len() > self.limit {
            return Err(TooLarge);
        }
        let open = |kind, out: &mut _| {
            S::open(place, kind, depth, out);
            kind
        };
        let literal = |text: &str, out: &mut Vec<u8>| {
            open(Kind::Literal, out);
            out.extend_from_slice(text.as_bytes());
            Kind::Literal
        };
        let text = |text: &str, out: &mut _| {
            open(Kind::Text, out);
            S::escape(text, out);
            Kind::Text
        };
        let value = match slot.recorded() {
            Value::Unsigned(count) if is_time(slot.field) => Value::Int(count.cast_signed()),
            value => value,
        };
        let kind = match value {
            Value::Int(number) => {
                let kind = open(if is_time(slot.field) { Kind::Text } else { Kind::Literal }, out);
                self.integer(slot.field, number, out);
                kind
            }
            Value::Unsigned(number) => literal(itoa::Buffer::new().format(number), out),
            Value::Bool(is_set) => literal(if is_set { "true" } else { "false" }, out),
            Value::Float(number) if S::HAS_NAN || number.is_finite() => {
                open(Kind::Literal, out);
                float::spell(number, out);
                Kind::Literal
            }
            Value::Double(number) if S::HAS_NAN || number.is_finite() => {
                open(Kind::Literal, out);
                float::spell(number, out);
                Kind::Literal
            }
            Value::Char(letter) => text(letter.encode_utf8(&mut [0; 4]), out),
            Value::String(string) => text(&string, out),
            Value::Struct(fields) if self.may_enter(slot, fields, depth) => {
                open(Kind::Struct, out);
                let (names, outside) = (self.names(fields.class()), self.path.len());
                self.path.extend(constant(slot, fields));
                self.fields(fields, &names, depth + 1, out)?;
                self.path.truncate(outside);
                Kind::Struct
            }
            Value::Array(array) if self.path.len().max(depth) < MAX_DEPTH => {
                let kind = open(Kind::Array { len: array.len() }, out);
                let shown = if is_frame(&slot.field.type_name) { self.stack_depth } else { !0 };
                // An element can be an array again, with no struct between to add to the depth.
                self.path.push(Constant(usize::MAX));
                for (index, slot) in array.slots().take(shown).enumerate() {
                    self.value(slot, Place { index, name: None }, depth + S::ARRAY_DEPTH, out)?;
                }
                self.path.pop();
                kind
            }
            _ => open(Kind::Null { is_struct: is_struct(slot) }, out),
        };
        S::close(kind, depth, out);
        Ok(())
    }

    fn may_enter(&mut self, slot: Slot<'_>, fields: Struct<'_>, depth: usize) -> bool {
        let is_circle = constant(slot, fields).is_some_and(|it| self.path.contains(&it));
        self.circles += u64::from(is_circle);
        !is_circle && depth < MAX_DEPTH
    }
}

/// Which constant the struct in this slot is, unless it lies in the slot itself.
fn constant(slot: Slot<'_>, fields: Struct<'_>) -> Option<Constant> {
    (fields.offset() != slot.offset).then_some(Constant(fields.offset()))
}

fn is_time(field: &Field) -> bool {
    matches!(field.unit, Some(Unit::Timestamp(_) | Unit::Timespan(_)))
}

fn is_frame(type_name: &str) -> bool {
    matches!(type_name, "jdk.types.StackFrame" | "com.oracle.jfr.types.StackFrame")
}

/// Whether the slot would hold a struct if it were not null.
fn is_struct(slot: Slot<'_>) -> bool {
    let (Encoding::Key(class) | Encoding::Struct(class)) = slot.field.encoding else {
        return false;
    };
    let class = &slot.chunk.metadata()[class];
    !class.simple && !class.fields.is_empty()
}
