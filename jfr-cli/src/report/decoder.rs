//! Reads an event: quickly for the figures, and in full for a row.

use std::ops::RangeInclusive;

use jfr_format::raw::{self, Cursor, Slot};
use jfr_format::read::{TimeUnit, Unit, Value};
use serde_json::{Value as Json, json};

use super::layout::{Layout, Role};
use super::nested::{Structs, left_out, scalar, whole};
use super::stacks::Stacks;
use super::text::{clipped, embeddable};
use super::threads::Threads;
use crate::cell;
use crate::units;

/// The text that a row holds in full. Each field after that keeps [`SHORT_TEXT`].
const ROW_TEXT: usize = 2000;
const SHORT_TEXT: usize = 80;

/// An event may end this long outside its chunk. One further off does not stretch the recording.
const SLACK: i64 = 60_000_000_000;

/// What the figures need of an event.
#[derive(Default)]
pub(super) struct Reading {
    /// In nanoseconds from the start of the first chunk.
    pub(super) start: i64,
    /// When it counts: at its end.
    pub(super) time: i64,
    pub(super) duration: u64,
    pub(super) thread: u32,
    pub(super) stack: u32,
    pub(super) scope: u64,
    pub(super) numbers: Vec<(usize, f64)>,
}

/// Reads the events of one chunk.
pub(super) struct Decoder<'a> {
    chunk: &'a raw::Chunk,
    origin: i64,
    times: RangeInclusive<i64>,
    threads: &'a mut Threads,
    stacks: &'a mut Stacks,
    structs: &'a mut Structs,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(
        chunk: &'a raw::Chunk,
        origin: i64,
        threads: &'a mut Threads,
        stacks: &'a mut Stacks,
        structs: &'a mut Structs,
    ) -> Self {
        threads.begin_chunk();
        stacks.begin_chunk();
        structs.begin_chunk();
        let span = span_of(chunk, origin);
        let times = span.start() - SLACK..=span.end() + SLACK;
        Self { chunk, origin, times, threads, stacks, structs }
    }

    /// Reads the event whose fields begin at `offset`, and have been checked.
    #[inline]
    pub(super) fn read(&mut self, layout: &Layout<'_>, offset: usize, event: &mut Reading) {
        let (chunk, clock) = (self.chunk, self.chunk.clock());
        let mut cursor = Cursor::new(chunk.bytes(), offset);
        event.numbers.clear();
        event.start = self.times.start() + SLACK;
        (event.duration, event.thread, event.stack, event.scope) = (0, 0, 0, 0);
        for (field, role) in layout.class.fields.iter().zip(&layout.roles) {
            let slot = Slot::new(chunk, field, cursor.position());
            if let Role::Number(_) | Role::Other(_) | Role::Unused = role {
                if let Role::Number(column) = *role {
                    event.numbers.extend(quantity(slot).map(|number| (column, number)));
                }
                _ = chunk.metadata().skip_field(field, &mut cursor);
                continue;
            }
            let bits = cursor.varint().unwrap_or(0);
            let in_ticks = matches!(
                field.unit,
                Some(Unit::Timestamp(TimeUnit::Ticks) | Unit::Timespan(TimeUnit::Ticks))
            );
            let nanos = || units::nanos(slot, clock).and_then(|it| it.try_into().ok()).unwrap_or(0);
            match role {
                Role::Start => {
                    let time = if in_ticks { clock.epoch_nanos(bits as i64) } else { nanos() };
                    event.start = time.saturating_sub(self.origin);
                }
                Role::Duration => {
                    let span = if in_ticks { clock.span_nanos(bits as i64) } else { nanos() };
                    event.duration = span.clamp(0, MAX_TIME).cast_unsigned();
                }
                Role::Thread => event.thread = self.threads.number(bits, slot, self.structs),
                Role::Stack => event.stack = self.stacks.number(bits, slot),
                _ => event.scope = bits,
            }
        }
        let end = event.start.saturating_add_unsigned(event.duration);
        event.time = end.clamp(*self.times.start(), *self.times.end());
        event.start = event.time - event.duration.cast_signed();
    }

    /// The event as the page takes it: start, duration, thread, stack, scope, and each column.
    /// The column of a struct or a list has its text and its value.
    pub(super) fn row(&mut self, layout: &Layout<'_>, offset: usize) -> String {
        let mut event = Reading::default();
        self.read(layout, offset, &mut event);
        let mut row: Vec<Json> = vec![event.start.into(), event.duration.into()];
        row.extend([event.thread.into(), event.stack.into(), whole(event.scope.into())]);
        let (first, mut room) = (row.len(), ROW_TEXT);
        let slots = jfr_format::read::Struct::new(self.chunk, layout.class, offset).slots();
        for (slot, role) in slots.zip(&layout.roles) {
            let (Role::Number(column) | Role::Other(column)) = *role else { continue };
            let value = match slot.value() {
                Value::String(text) => fitted(&text, &mut room).into(),
                Value::Struct(_) | Value::Array(_) => {
                    let text = fitted(&cell::text_in_utc(slot), &mut room);
                    let value = self.structs.value(slot);
                    let size = value.to_string().len();
                    let fits = size <= room.max(SHORT_TEXT);
                    room = room.saturating_sub(size);
                    json!([text, if fits { value } else { left_out() }])
                }
                _ => scalar(slot),
            };
            row.resize(row.len().max(first + column + 1), Json::Null);
            row[first + column] = value;
        }
        embeddable(&row.into())
    }
}

/// A limit on times and durations, of 73 years, under which their sums cannot overflow.
const MAX_TIME: i64 = 1 << 61;

/// The time that a chunk covers, in nanoseconds from `origin`.
pub(super) fn span_of(chunk: &raw::Chunk, origin: i64) -> RangeInclusive<i64> {
    let start = chunk.header().start_nanos.saturating_sub(origin).clamp(-MAX_TIME, MAX_TIME);
    start..=start + chunk.header().duration_nanos.clamp(0, MAX_TIME)
}

/// A finite number, with lengths of time in nanoseconds.
#[inline]
fn quantity(slot: Slot<'_>) -> Option<f64> {
    let number = match slot.value() {
        Value::Int(whole) if matches!(slot.field.unit, Some(Unit::Timespan(_))) => {
            units::nanos(slot, slot.chunk.clock()).map_or(whole as f64, |nanos| nanos as f64)
        }
        Value::Int(whole) => whole as f64,
        Value::Unsigned(whole) => whole as f64,
        Value::Float(real) => real.into(),
        Value::Double(real) => real,
        Value::Duration(time) if time != std::time::Duration::MAX => time.as_nanos() as f64,
        _ => return None,
    };
    number.is_finite().then_some(number)
}

/// Cuts the text to the `room` that is left in its row, and takes its length from that.
fn fitted(text: &str, room: &mut usize) -> String {
    let text = clipped(text, SHORT_TEXT.max(*room));
    *room = room.saturating_sub(text.len());
    text.into_owned()
}
