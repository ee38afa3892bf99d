//! Sorts each chunk's events by their end, and merges neighbouring chunks.

use std::io::Read;
use std::iter::{FusedIterator, Peekable};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, fs, vec};

use super::event::Place;
use super::{Error, Event, Reader};
use crate::raw;

/// An event can end just before a chunk does and be committed to the next, so one is too few.
const MERGED_CHUNKS: usize = 2;

/// An iterator over events in the order that [`Reader::in_time_order`] describes. If anything could
/// not be read, the last item is an error.
#[must_use = "a reader does nothing until it is iterated"]
pub struct InTimeOrder<R: Read = fs::File> {
    reader: Reader<R>,
    is_spent: bool,
    /// In file order, and none of them empty.
    runs: Vec<Run>,
}

/// What is left of one chunk's events, by the nanosecond of their end.
struct Run {
    chunk: Arc<raw::Chunk>,
    events: Peekable<vec::IntoIter<(i64, Place)>>,
}

impl<R: Read> InTimeOrder<R> {
    pub(super) fn new(reader: Reader<R>) -> Self {
        Self { reader, is_spent: false, runs: Vec::new() }
    }

    /// Sorts what the reader has left of its current chunk, unless that is nothing.
    fn sort_chunk(&mut self) -> Option<Run> {
        let (mut chunk, mut events) = (None, Vec::new());
        while let Some(event) = self.reader.next_in_chunk() {
            let end = epoch_nanos(event.end_time());
            let (holder, place) = event.into_place();
            chunk = Some(holder);
            events.push((end, place));
        }
        events.sort_unstable();
        Some(Run { chunk: chunk?, events: events.into_iter().peekable() })
    }
}

impl<R: Read> Iterator for InTimeOrder<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.runs.len() < MERGED_CHUNKS && !self.is_spent {
            match self.sort_chunk() {
                Some(run) => self.runs.push(run),
                None => self.is_spent = !self.reader.advance(),
            }
        }
        let runs = self.runs.iter_mut().enumerate();
        let earliest = runs.filter_map(|(index, run)| Some((*run.events.peek()?, index)));
        let Some(((_, place), index)) = earliest.min_by_key(|&((end, _), _)| end) else {
            return self.reader.next();
        };
        let run = &mut self.runs[index];
        let event = Event::at(&run.chunk, place);
        run.events.next();
        if run.events.len() == 0 {
            self.runs.remove(index);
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
