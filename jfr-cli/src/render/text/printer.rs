//! Lays out the fields of one event, within limits on depth and size.

use std::fmt::Display;
use std::io::Write;

use jfr_format::raw::{Annotation, MAX_DEPTH, Slot};
use jfr_format::read::{Array, Event, Struct, Unit, Value};

use super::Style;
use super::names::{self, KnownStruct};
use crate::model::{Cell, Fields};
use crate::render::iso::TimeWriter;
use crate::terminal::Escaped;
use crate::units::{self, ABSENT};

/// Constants can refer to each other so that a few bytes expand without end. No further line of an
/// event is begun once it has this many bytes.
pub(super) const MAX_EVENT_SIZE: usize = 16 << 20;
/// Stands for what is left out.
const MORE: &str = "...";

pub(super) struct EventWriter<'o> {
    style: Style,
    out: &'o mut Vec<u8>,
    /// The length of `out` at which the event is cut short.
    limit: usize,
    indent: usize,
    /// The offsets of the structs that are being written, with the ids of their types.
    open: Vec<(usize, u64)>,
}

impl<'o> EventWriter<'o> {
    pub(super) fn new(style: Style, out: &'o mut Vec<u8>) -> Self {
        Self { style, limit: out.len() + MAX_EVENT_SIZE, out, indent: 0, open: Vec::new() }
    }

    pub(super) fn event<'c>(&mut self, event: &Event, contexts: impl Iterator<Item = &'c [u8]>) {
        self.text(event.name());
        self.block(" {", "}\n\n", |printer| {
            for lines in contexts {
                if printer.is_full() {
                    break;
                }
                printer.out.extend_from_slice(lines);
            }
            let fields = event.as_struct();
            // The thread and the stack trace come last.
            let mut thread = None;
            let mut stack_trace = None;
            let mut own = Vec::with_capacity(fields.class().fields.len());
            for slot in fields.slots() {
                let is_timespan = matches!(slot.field.unit, Some(Unit::Timespan(_)));
                match &*slot.field.name {
                    "eventThread" if thread.is_none() => thread = Some(slot),
                    "stackTrace" if stack_trace.is_none() => stack_trace = Some(slot),
                    "duration" if is_timespan && slot.integer() == Some(0) => {}
                    _ => own.push(slot),
                }
            }
            printer.fields(fields, own.into_iter());
            let last = thread.into_iter().chain(stack_trace);
            printer.fields(fields, last.filter(|slot| !matches!(slot.recorded(), Value::Null)));
        });
    }

    /// The `Context:` lines that this event gives to others.
    pub(super) fn contextual_fields(&mut self, event: &Event) {
        let fields = event.as_struct();
        let name = event.name();
        let owner = name.rsplit_once('.').map_or(name, |(_, simple)| simple);
        let described = fields.slots().zip(event.event_type().fields());
        self.indent = 1;
        self.lines(described.filter(|(_, field)| field.is_contextual()), |printer, (slot, _)| {
            printer.text(&format!("Context: {owner}.{} = ", slot.field.name));
            printer.value(fields, slot);
        });
    }

    fn fields<'a>(&mut self, parent: Struct<'a>, slots: impl Iterator<Item = Slot<'a>>) {
        self.lines(slots, |printer, slot| {
            printer.text(&slot.field.name);
            printer.put(" = ");
            printer.value(parent, slot);
        });
    }

    fn value(&mut self, parent: Struct<'_>, slot: Slot<'_>) {
        let value = slot.recorded();
        if slot.is_absent(&value) {
            return self.put(ABSENT);
        }
        if let Some(text) = self.with_unit(slot) {
            return self.put(&text);
        }
        match value {
            Value::Bool(value) => self.show(value),
            Value::Int(value) => self.put(itoa::Buffer::new().format(value)),
            Value::Unsigned(value) => self.put(itoa::Buffer::new().format(value)),
            Value::Float(f32::NEG_INFINITY) | Value::Double(f64::NEG_INFINITY) => self.put(ABSENT),
            Value::Float(value) => self.put(&units::float(value)),
            Value::Double(value) => self.put(&units::float(value)),
            Value::Char(value) => self.text(value.encode_utf8(&mut [0; 4])),
            Value::String(text) => self.show(format_args!("\"{}\"", Escaped(&text))),
            Value::Array(_) | Value::Struct(_) if self.indent > MAX_DEPTH as usize => {
                self.put(MORE);
            }
            Value::Array(array) => self.array(parent, array),
            Value::Struct(value) => match KnownStruct::of(value) {
                Some(KnownStruct::Thread) => self.text(&names::thread(value)),
                Some(KnownStruct::Class) => self.text(&names::class(value)),
                Some(KnownStruct::ClassLoader) => {
                    self.text(&names::class_loader(value, slot.into()))
                }
                Some(KnownStruct::Method) => self.text(&names::method(value)),
                Some(KnownStruct::StackFrame) => self.text(&names::frame(value)),
                Some(KnownStruct::StackTrace) => self.stack_trace(value),
                Some(KnownStruct::OldObject) => self.old_object(parent, value),
                None => self.nested(value),
            },
            _ => self.put(ABSENT),
        }
    }

    /// The JDK heeds a unit only if the file declares one of the annotations a content type.
    /// Otherwise numbers are bare, and times are in ISO 8601.
    fn with_unit(&self, slot: Slot<'_>) -> Option<String> {
        let unit = slot.field.unit?;
        let metadata = slot.chunk.metadata();
        let mut types = slot.field.annotations.iter().filter_map(|a| metadata.index_of(a.type_id));
        let is_heeded = types.any(|index| {
            Annotation::find(&metadata[index].annotations, "jdk.jfr.ContentType").is_some()
        });
        let Style { base, precision, .. } = self.style;
        match (unit, slot.recorded()) {
            (_, Value::Float(f32::NEG_INFINITY) | Value::Double(f64::NEG_INFINITY)) => None,
            _ if is_heeded => Cell::from(slot).measure(precision),
            (Unit::Timespan(step), _) => {
                let mut text = Vec::new();
                TimeWriter::new(base).timespan(slot.integer()? as i64, step, &mut text);
                String::from_utf8(text).ok()
            }
            (Unit::Timestamp(_), _) => Cell::from(slot).nanos().map(in_utc),
            _ => None,
        }
    }

    fn nested(&mut self, value: Struct<'_>) {
        let identity = (value.offset(), value.class().id);
        if self.open.contains(&identity) {
            return self.put(MORE);
        }
        self.open.push(identity);
        self.block("{", "}", |printer| printer.fields(value, value.slots()));
        self.open.pop();
    }

    fn array(&mut self, parent: Struct<'_>, array: Array<'_>) {
        self.block("[", "]", |printer| {
            printer.lines(array.slots().zip(1..), |printer, (slot, number)| {
                printer.value(parent, slot);
                printer.put(if number < array.len() { "," } else { "" });
            });
        });
    }

    fn stack_trace(&mut self, trace: Struct<'_>) {
        let frames = match trace.recorded("frames") {
            Value::Array(frames) => Some(frames.slots().map(Slot::recorded)),
            _ => None,
        };
        let depth = self.style.stack_depth;
        let mut passed = 0;
        let shown = frames.into_iter().flatten().filter_map(|frame| {
            passed += 1;
            let Value::Struct(frame) = frame else { return None };
            let method = frame.child("method");
            (!method.is_some_and(|method| method.is_set("hidden"))).then_some(frame)
        });
        self.put("[\n");
        self.indent += 1;
        self.lines(shown.take(depth), |printer, frame| printer.text(&names::frame(frame)));
        // Hidden frames take time too.
        self.limit = self.limit.saturating_sub(passed);
        if passed == depth || trace.is_set("truncated") {
            self.lines([MORE], Self::put);
        }
        self.close("]");
    }

    /// An object that may have leaked, and the chain of those that keep it alive.
    fn old_object<'a>(&mut self, event: Struct<'_>, object: Struct<'a>) {
        let first = names::old_object(object, event.integer("arrayElements"));
        let holder = |referrer: &Struct<'a>| referrer.child("object");
        let next = |referrer: &Struct<'a>| holder(referrer)?.child("referrer");
        let mut seen = std::collections::HashSet::new();
        let referrers = std::iter::successors(object.child("referrer"), next);
        let referrers = referrers.take_while(|referrer| seen.insert(referrer.offset()));
        self.block(" [", "]", |printer| {
            printer.lines([first.as_str()], Self::text);
            printer.lines(referrers, |printer, referrer| {
                if referrer.integer("skip").is_some_and(|skipped| skipped > 0) {
                    printer.put(MORE);
                    printer.put("\n");
                    printer.begin_line();
                }
                let array = referrer.child("array");
                let index = array.and_then(|array| array.integer("index"));
                let field = referrer.child("field");
                match (field.and_then(|field| field.text("name")), index) {
                    (Some(name), _) => printer.text(&name),
                    (None, Some(index)) => printer.show(format_args!("[{index}]")),
                    (None, None) => {}
                }
                printer.put(" : ");
                let length = array.and_then(|array| array.integer("size"));
                let holder = holder(&referrer).map(|holder| names::old_object(holder, length));
                printer.text(holder.as_deref().unwrap_or(ABSENT));
            });
        });
    }

    /// Gives each item a line, as long as there is room.
    fn lines<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        for item in items {
            self.begin_line();
            if self.is_full() {
                return self.show(format_args!("{MORE}\n"));
            }
            each(self, item);
            self.put("\n");
        }
    }

    fn block(&mut self, open: &str, close: &str, inside: impl FnOnce(&mut Self)) {
        self.put(open);
        self.put("\n");
        self.indent += 1;
        inside(self);
        self.close(close);
    }

    fn close(&mut self, bracket: &str) {
        self.indent -= 1;
        self.begin_line();
        self.put(bracket);
    }

    pub(super) fn is_full(&self) -> bool {
        self.out.len() >= self.limit
    }

    fn begin_line(&mut self) {
        self.out.resize(self.out.len() + 2 * self.indent, b' ');
    }

    /// Text that comes from the recording.
    fn text(&mut self, text: &str) {
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            self.put(text);
        } else {
            self.show(Escaped(text));
        }
    }

    fn show(&mut self, value: impl Display) {
        // Writing to a vector cannot fail.
        _ = write!(self.out, "{value}");
    }

    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}

/// `2022-08-27T10:13:43.225100Z`.
fn in_utc(epoch_nanos: i128) -> String {
    let (date, time, nanos) = units::calendar(epoch_nanos);
    let mut fraction = format!(".{nanos:09}");
    while fraction.ends_with("000") {
        fraction.truncate(fraction.len() - 3);
    }
    format!("{date}T{time}{}Z", fraction.trim_end_matches('.'))
}
