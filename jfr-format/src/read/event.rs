//! One recorded event.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_core::Deserialize;

use super::{Error, EventType, FromField, StackTrace, Struct, Thread, Value, convert, deserialize};
use crate::raw::{self, Class, ClassIndex, Fault, Record, Slot};

/// One event of a recording. Its fields are decoded when they are asked for.
///
/// It is cheap to clone and can go to another thread. It keeps its whole chunk in memory, so to
/// keep a few events of a large file, copy their values out.
#[derive(Clone)]
pub struct Event {
    chunk: Arc<raw::Chunk>,
    class: ClassIndex,
    /// The offset of the first field.
    payload: u32,
    field_offsets: FieldOffsets,
}

/// Where an event is in its chunk. Positions sort in file order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EventPosition {
    payload: u32,
    class: ClassIndex,
}

/// How far from the payload's start each of the last 8 fields begins, a byte for each.
///
/// Checking the event finds them anyway, and with them `get` need not step over the fields again.
#[derive(Clone, Copy)]
struct FieldOffsets(u64);

impl FieldOffsets {
    /// Computes the offsets from `remaining`, which has a byte for each field: how much of the
    /// payload of `len` bytes was left before that field.
    ///
    /// An offset of 0 means unknown, and all are 0 if the payload is longer than 255 bytes.
    #[inline]
    fn from_remaining(remaining: u64, len: usize) -> Self {
        Self(u8::try_from(len).map_or(0, |len| u64::from_ne_bytes([len; 8]) - remaining))
    }

    /// The offset of the field that has `later` fields after it, if that is known.
    #[inline]
    fn get(self, later: usize) -> Option<usize> {
        let offset_in_payload = if later < 8 { (self.0 >> (8 * later)) as u8 } else { 0 };
        (offset_in_payload != 0).then_some(offset_in_payload.into())
    }
}

impl Event {
    /// The event in this record, if the record holds all the fields of `class`, an event type.
    #[inline(always)]
    pub(super) fn new(
        chunk: &Arc<raw::Chunk>,
        class: ClassIndex,
        record: Record,
    ) -> Result<Self, Fault> {
        let metadata = chunk.metadata();
        let mut cursor = record.cursor(chunk.bytes());
        let mut remaining = 0;
        for field in &metadata[class].fields {
            remaining = remaining << 8 | cursor.remaining() as u64;
            metadata.skip_field(field, &mut cursor)?;
        }
        let field_offsets = FieldOffsets::from_remaining(remaining, record.end() - record.payload);
        Ok(Self { chunk: Arc::clone(chunk), class, payload: record.payload as u32, field_offsets })
    }

    /// The name of its type, such as `demo.RestCall`.
    #[inline]
    pub fn name(&self) -> &str {
        &self.class().name
    }

    /// Its type, as its chunk declares it.
    pub fn event_type(&self) -> &EventType {
        self.class().event_type.as_ref().expect("events are made only for event types")
    }

    /// Reads a field as one of the types that [`FromField`] lists. Dots in the name lead into
    /// structs.
    ///
    /// ```no_run
    /// # use std::time::Duration;
    /// # fn show(event: jfr_format::read::Event) -> Result<(), jfr_format::read::Error> {
    /// let size = event.get::<u64>("size")?;
    /// let timeout: Option<Duration> = event.get("timeout")?;
    /// let group: Option<String> = event.get("eventThread.group.name")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such field, or its value does not fit `T`.
    #[inline]
    pub fn get<'a, T: FromField<'a>>(&'a self, name: &str) -> Result<T, Error> {
        // From the end, since the fields that come first have methods of their own.
        let index = self.class().fields.iter().rposition(|field| *field.name == *name);
        match index.and_then(|index| self.slot(index)).and_then(T::from_slot) {
            Some(value) => Ok(value),
            None => self.as_struct().get(name),
        }
    }

    /// Fills a type of your own, through serde.
    ///
    /// Fields are matched by their recorded names, and those that you leave out are not decoded.
    /// Numbers, times and `Option` read as in [`Self::get`]. A struct or a map takes a struct, a
    /// `Vec` an array, and an enum without fields the name of its variant. A type that takes
    /// anything, such as `serde_json::Value`, gets times in serde's form of `Duration` and
    /// `SystemTime`. A `&str` fails on text that is not stored as UTF-8, as the JDK's is not once
    /// it goes beyond ASCII: a `Cow<str>` with `#[serde(borrow)]` borrows where it can.
    ///
    /// ```no_run
    /// # use std::time::Duration;
    /// #[derive(serde::Deserialize)]
    /// #[serde(rename_all = "camelCase")]
    /// struct SocketRead {
    ///     host: Option<String>,
    ///     bytes_read: u64,
    ///     duration: Duration,
    /// }
    ///
    /// # fn show(event: jfr_format::read::Event) -> Result<(), jfr_format::read::Error> {
    /// let read: SocketRead = event.deserialize()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If a field is missing or does not fit; the error names it. Constants can refer to each other
    /// without end, so it is also an error if `T` follows them more than 64 deep, or through more
    /// than 64 MiB, where each value counts 32 bytes on top of its text.
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        deserialize::from_struct(self.as_struct())
    }

    /// The name and value of each field in recorded order, with `startTime` and the like.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.as_struct().fields()
    }

    /// When it began. If it does not say, this is the start of its chunk.
    pub fn start_time(&self) -> SystemTime {
        self.optional("startTime").unwrap_or_else(|| self.chunk.clock().start())
    }

    /// How long it took: zero for an instant.
    pub fn duration(&self) -> Duration {
        self.optional("duration").unwrap_or_default()
    }

    /// When it ended.
    pub fn end_time(&self) -> SystemTime {
        let start = self.start_time();
        start.checked_add(self.duration()).unwrap_or(start)
    }

    /// The thread that committed it, or for a profiler's sample the one that was sampled.
    pub fn thread(&self) -> Option<Thread<'_>> {
        self.optional("sampledThread").or_else(|| self.optional("eventThread"))
    }

    /// Its stack trace, if one was recorded.
    pub fn stack_trace(&self) -> Option<StackTrace<'_>> {
        self.optional("stackTrace")
    }

    /// The event as a struct, for code that treats all values alike.
    #[inline]
    pub fn as_struct(&self) -> Struct<'_> {
        Struct::new(&self.chunk, self.class(), self.payload as usize)
    }

    /// The bytes that its fields take.
    #[doc(hidden)]
    pub fn payload_len(&self) -> usize {
        let metadata = self.chunk.metadata();
        let start = self.payload as usize;
        let mut cursor = raw::Cursor::new(self.chunk.bytes(), start);
        _ = self.class().fields.iter().try_for_each(|it| metadata.skip_field(it, &mut cursor));
        cursor.position() - start
    }

    /// The event's chunk and its position there, from which [`Self::at`] makes it again.
    pub(super) fn into_position(self) -> (Arc<raw::Chunk>, EventPosition) {
        (self.chunk, EventPosition { payload: self.payload, class: self.class })
    }

    pub(super) fn at(
        chunk: &Arc<raw::Chunk>,
        EventPosition { payload, class }: EventPosition,
    ) -> Self {
        Self { chunk: Arc::clone(chunk), class, payload, field_offsets: FieldOffsets(0) }
    }

    #[inline]
    fn class(&self) -> &Class {
        &self.chunk.metadata()[self.class]
    }

    fn optional<'a, T: FromField<'a>>(&'a self, name: &str) -> Option<T> {
        convert::optional(self.slot(self.class().position(name)?)?)
    }

    #[inline]
    fn slot(&self, index: usize) -> Option<Slot<'_>> {
        let class = self.class();
        let Some(offset_in_payload) = self.field_offsets.get(class.fields.len() - 1 - index) else {
            return self.as_struct().slots().nth(index);
        };
        let offset = self.payload as usize + offset_in_payload;
        Some(Slot::new(&self.chunk, &class.fields[index], offset))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.name().escape_debug())?;
        f.debug_map().entries(self.fields()).finish()
    }
}
