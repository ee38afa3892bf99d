//! Walks an event's values for the formats that show all of them: JSON and XML.

use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use jfr_format::read::raw::{Class, Encoding, Slot};
use jfr_format::read::{Event, Struct, Unit, Value};

use super::float;
use super::iso::{TimeBase, Times};

/// Deeper values are shown as null. The JVM's longest paths to a leaked object take half of this.
const MAX_DEPTH: usize = 1024;

/// Constants that refer to each other can make a few bytes into any amount of text.
const MAX_EVENT_SIZE: usize = 256 << 20;

/// How much text of constants is kept for their next use.
const MAX_KEPT: usize = 16 << 20;

/// The punctuation of a format. `depth` counts the structs and arrays around a value.
pub(super) trait Syntax {
    /// Whether NaN and the infinities can be written.
    const HAS_NAN: bool;
    /// What an array adds to the depth.
    const ARRAY_DEPTH: usize;

    fn escape(text: &str, out: &mut Vec<u8>);
    fn open_event(name: &[u8], is_first: bool, out: &mut Vec<u8>);
    fn close_event(out: &mut Vec<u8>);
    /// All that comes before the value's text, fields or elements.
    fn open(place: Place<'_>, kind: Kind, depth: usize, out: &mut Vec<u8>);
    fn close(kind: Kind, depth: usize, out: &mut Vec<u8>);
}

/// Where a value stands in its struct or array.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) index: usize,
    /// The field's name, escaped. An element has none.
    pub(super) name: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Null {
        is_struct: bool,
    },
    /// A number or a boolean.
    Literal,
    Text,
    Struct,
    Array {
        len: usize,
    },
}

/// Writes the events of one chunk.
pub(super) struct Tree<S> {
    stack_depth: usize,
    times: Times,
    /// By the address of the class, which stays while the chunk does.
    names: HashMap<*const Class, Rc<Names>>,
    /// The text of the threads, stack traces and the like that were written, by depth.
    kept: HashMap<(Constant, usize), Range<usize>>,
    kept_text: Vec<u8>,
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
    fields: Vec<Vec<u8>>,
}

struct TooLarge;

impl<S: Syntax> Tree<S> {
    pub(super) fn new(base: TimeBase, stack_depth: usize) -> Self {
        Self {
            stack_depth,
            times: Times::new(base),
            names: HashMap::default(),
            kept: HashMap::default(),
            kept_text: Vec::new(),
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
            let error = anyhow!("an event of type {name} expands to more than {limit} MiB of text");
            return Err(match fields.slots().next().map(|slot| slot.chunk.origin()) {
                Some(origin) => {
                    let offset = origin.offset + fields.offset() as u64;
                    error.context(format!("chunk {}, offset {offset}", origin.number))
                }
                None => error,
            });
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
            let fields = class.fields.iter().map(|field| escaped(&field.name)).collect();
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
        for (index, (slot, name)) in fields.slots().zip(&names.fields).enumerate() {
            self.value(slot, Place { index, name: Some(name) }, depth, out)?;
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
            Value::Unsigned(count) if is_time(slot) => Value::Int(count.cast_signed()),
            value => value,
        };
        let kind = match (value, slot.field.unit) {
            (Value::Int(count), Some(Unit::Timestamp(unit))) => {
                open(Kind::Text, out);
                self.times.timestamp(count, unit, out);
                Kind::Text
            }
            (Value::Int(count), Some(Unit::Timespan(unit))) => {
                open(Kind::Text, out);
                self.times.timespan(count, unit, out);
                Kind::Text
            }
            (Value::Int(number), _) => literal(itoa::Buffer::new().format(number), out),
            (Value::Unsigned(number), _) => literal(itoa::Buffer::new().format(number), out),
            (Value::Bool(is_set), _) => literal(if is_set { "true" } else { "false" }, out),
            (Value::Float(number), _) if S::HAS_NAN || number.is_finite() => {
                open(Kind::Literal, out);
                float::spell(number, out);
                Kind::Literal
            }
            (Value::Double(number), _) if S::HAS_NAN || number.is_finite() => {
                open(Kind::Literal, out);
                float::spell(number, out);
                Kind::Literal
            }
            (Value::Char(letter), _) => text(letter.encode_utf8(&mut [0; 4]), out),
            (Value::String(string), _) => text(&string, out),
            (Value::Struct(fields), _) if self.may_enter(slot, fields, depth) => {
                open(Kind::Struct, out);
                self.nested(slot, fields, depth + 1, out)?;
                Kind::Struct
            }
            (Value::Array(array), _) if self.path.len().max(depth) < MAX_DEPTH => {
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

    /// The fields of a struct. Those of a constant are copied if it was written before.
    fn nested(
        &mut self,
        slot: Slot<'_>,
        fields: Struct<'_>,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), TooLarge> {
        let constant = constant(slot, fields);
        if let Some(kept) = constant.and_then(|constant| self.kept.get(&(constant, depth))) {
            out.extend_from_slice(&self.kept_text[kept.clone()]);
            return Ok(());
        }
        let (names, start, circles) = (self.names(fields.class()), out.len(), self.circles);
        self.path.extend(constant);
        self.fields(fields, &names, depth, out)?;
        if let Some(constant) = constant {
            self.path.pop();
            // Where a circle is cut depends on where it was entered.
            if circles == self.circles {
                self.keep(constant, depth, &out[start..]);
            }
        }
        Ok(())
    }

    fn keep(&mut self, constant: Constant, depth: usize, text: &[u8]) {
        if text.len() > MAX_KEPT / 16 {
            return;
        }
        if self.kept_text.len() + text.len() > MAX_KEPT || self.kept.len() > MAX_KEPT / 64 {
            self.kept.clear();
            self.kept_text.clear();
        }
        let start = self.kept_text.len();
        self.kept_text.extend_from_slice(text);
        self.kept.insert((constant, depth), start..self.kept_text.len());
    }
}

/// Which constant the struct in this slot is, unless it lies in the slot itself.
fn constant(slot: Slot<'_>, fields: Struct<'_>) -> Option<Constant> {
    (fields.offset() != slot.offset).then_some(Constant(fields.offset()))
}

fn is_time(slot: Slot<'_>) -> bool {
    matches!(slot.field.unit, Some(Unit::Timestamp(_) | Unit::Timespan(_)))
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

/// Appends two spaces for each level.
#[inline]
pub(super) fn indent(levels: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + 2 * levels, b' ');
}

/// Appends text, in which `escape` writes each character that has a byte which is not plain.
#[inline]
pub(super) fn escape_with(
    mut text: &str,
    out: &mut Vec<u8>,
    is_plain: impl Fn(u8) -> bool,
    escape: impl Fn(char, &mut Vec<u8>),
) {
    loop {
        let plain = text.bytes().position(|byte| !byte.is_ascii() || !is_plain(byte));
        let (plain, rest) = text.split_at(plain.unwrap_or(text.len()));
        out.extend_from_slice(plain.as_bytes());
        let mut rest = rest.chars();
        let Some(special) = rest.next() else { return };
        escape(special, out);
        text = rest.as_str();
    }
}
