//! The chunks that one recording holds, and which of them have to go.

use std::collections::VecDeque;
use std::sync::Arc;

use jfr_annotations::settings::Rule;

use super::Chunk;
use crate::clock::Ticks;

/// Chunks, oldest first, each with the rules that the recording had while it was written.
#[derive(Debug, Default)]
pub(crate) struct Ring {
    chunks: VecDeque<(Arc<Chunk>, Arc<[Rule]>)>,
    /// How many at the front are finished, and their size. A ring may hold thousands, and is
    /// measured after each block of events.
    settled: usize,
    settled_size: u64,
    overhead: u64,
}

impl Ring {
    pub(crate) fn push(&mut self, chunk: Arc<Chunk>, rules: Arc<[Rule]>) {
        self.overhead += chunk.overhead;
        self.chunks.push_back((chunk, rules));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(Arc<Chunk>, Arc<[Rule]>)> {
        self.chunks.iter()
    }

    pub(crate) fn size(&self) -> u64 {
        let growing = self.chunks.range(self.settled..).map(|(chunk, _)| chunk.size());
        self.settled_size + growing.sum::<u64>()
    }

    /// Takes note of the chunks that have been finished. A recording in memory must not keep a
    /// file alive, so it swaps those that it shares with a recording on disk for copies.
    pub(crate) fn settle(&mut self, is_on_disk: bool) {
        while let Some((chunk, _)) = self.chunks.get_mut(self.settled) {
            if chunk.finished().is_none() {
                return;
            }
            if !is_on_disk
                && chunk.path().is_some()
                && let Some(copy) = chunk.copy_to_memory()
            {
                *chunk = Arc::new(copy);
            }
            self.settled_size += chunk.size();
            self.settled += 1;
        }
    }

    /// Lets go of the oldest chunks while all are larger than `max_size`. One that a dump needs in
    /// order to be nearly full may stay, as long as the excess is within `slack`.
    ///
    /// The last two always stay: the open chunk may be empty.
    pub(crate) fn evict_by_size(&mut self, max_size: u64, slack: u64) {
        while self.chunks.len() > 2 {
            let (size, oldest) = (self.size(), &self.chunks[0].0);
            let events_after =
                size.saturating_sub(oldest.size()).saturating_sub(self.overhead - oldest.overhead);
            let is_needed = events_after < max_size / 8 * 7;
            if size <= max_size || (is_needed && size - max_size <= slack) {
                return;
            }
            self.pop();
        }
    }

    /// Lets go of the chunks that ended before `time`.
    pub(crate) fn evict_before(&mut self, time: Ticks) {
        let has_ended = |chunk: &Chunk| chunk.finished().is_some_and(|it| it.end.ticks.0 < time.0);
        while self.chunks.len() > 1 && has_ended(&self.chunks[0].0) {
            self.pop();
        }
    }

    fn pop(&mut self) {
        let Some((chunk, _)) = self.chunks.pop_front() else { return };
        self.overhead -= chunk.overhead;
        if self.settled > 0 {
            self.settled -= 1;
            self.settled_size -= chunk.size();
        }
    }
}
