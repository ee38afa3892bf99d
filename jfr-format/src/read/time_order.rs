//! Sorts each chunk's events by their end, and merges neighbouring chunks.

use std::io::Read;
use std::iter::{FusedIterator, Peekable};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, fs, vec};

use super::event::EventPosition;
use super::{Error, Event, Reader};
use crate::raw;

/// How many chunks are merged at a time. One is too few, since an event can end just before a chunk
/// does and be committed to the next.
const MERGED_CHUNKS: usize = 2;

/// An iterator over events in the order that [`Reader::in_time_order`] describes. If anything could
/// not be read, the last item is an error.
#[must_use = "a reader does nothing until it is iterated"]
pub struct InTimeOrder<R: Read = fs::File> {
    reader: Reader<R>,
    is_exhausted: bool,
    /// The chunks that are being merged, in file order. None of them is empty.
    chunks: Vec<SortedChunk>,
}

/// What is left of one chunk's events, by the nanosecond of their end.
struct SortedChunk {
    chunk: Arc<raw::Chunk>,
    events: Peekable<vec::IntoIter<(i64, EventPosition)>>,
}

impl<R: Read> InTimeOrder<R> {
    pub(super) fn new(reader: Reader<R>) -> Self {
        Self { reader, is_exhausted: false, chunks: Vec::new() }
    }

    /// Sorts what the reader has left of its current chunk, unless that is nothing.
    fn sort_chunk(&mut self) -> Option<SortedChunk> {
        let mut chunk = None;
        let mut events = Vec::new();
        while let Some(event) = self.reader.next_in_chunk() {
            let end = epoch_nanos(event.end_time());
            let (holder, position) = event.into_position();
            chunk = Some(holder);
            events.push((end, position));
        }
        events.sort_unstable();
        Some(SortedChunk { chunk: chunk?, events: events.into_iter().peekable() })
    }
}

impl<R: Read> Iterator for InTimeOrder<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.chunks.len() < MERGED_CHUNKS && !self.is_exhausted {
            match self.sort_chunk() {
                Some(sorted) => self.chunks.push(sorted),
                None => self.is_exhausted = !self.reader.advance(),
            }
        }
        let chunks = self.chunks.iter_mut().enumerate();
        let earliest = chunks.filter_map(|(index, sorted)| Some((*sorted.events.peek()?, index)));
        let Some(((_, position), index)) = earliest.min_by_key(|&((end, _), _)| end) else {
            return self.reader.next();
        };
        let sorted = &mut self.chunks[index];
        let event = Event::at(&sorted.chunk, position);
        sorted.events.next();
        if sorted.events.len() == 0 {
            self.chunks.remove(index);
        }
        Some(Ok(event))
    }
}

impl<R: Read> FusedIterator for InTimeOrder<R> {}

impl<R: Read> fmt::Debug for InTimeOrder<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InTimeOrder").finish_non_exhaustive()
    }
}

fn epoch_nanos(time: SystemTime) -> i64 {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => after.as_nanos().try_into().unwrap_or(i64::MAX),
        Err(before) => i64::try_from(before.duration().as_nanos()).map_or(i64::MIN, |nanos| -nanos),
    }
}
