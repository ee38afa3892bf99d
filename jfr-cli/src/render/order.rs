//! The order in which a chunk's events are shown: by their end, and else as in the file.

use jfr_format::raw::{Chunk, Cursor, Encoding};
use jfr_format::read::Event;

/// Collects events of one chunk, and gives them back in order.
#[derive(Default)]
pub(super) struct ByEnd(Vec<(i64, Event)>);

impl ByEnd {
    #[inline]
    pub(super) fn push(&mut self, chunk: &Chunk, event: Event) {
        self.0.push((end_ticks(chunk, &event), event));
    }

    pub(super) fn sort(&mut self) {
        self.0.sort_by_key(|&(end, _)| end);
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn get(&self, index: usize) -> &Event {
        &self.0[index].1
    }

    /// Lets go of the chunk, and keeps the memory for the next.
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}

/// In ticks, since times that differ can round to the same nanosecond.
fn end_ticks(chunk: &Chunk, event: &Event) -> i64 {
    let fields = event.as_struct();
    let mut cursor = Cursor::new(chunk.bytes(), fields.offset());
    let mut end = 0_i64;
    let mut missing = 2;
    for field in &fields.class().fields {
        let is_long = field.encoding == Encoding::Long && !field.array;
        if is_long && matches!(&*field.name, "startTime" | "duration") {
            end = end.wrapping_add(cursor.varint().unwrap_or(0).cast_signed());
            missing -= 1;
        } else {
            _ = chunk.metadata().skip_field(field, &mut cursor);
        }
        if missing == 0 {
            break;
        }
    }
    end
}
