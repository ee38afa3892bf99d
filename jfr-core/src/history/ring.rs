//! The chunks that one recording holds, and which of them have to go.

use std::collections::VecDeque;
use std::sync::Arc;

use jfr_annotations::settings::Rule;

use crate::base::clock::Ticks;
use crate::base::config::budget;
use crate::journal::store::Chunk;

/// Every start, stop and dump begins a chunk, and the metadata of nearly empty chunks must not push
/// the events out of a small recording. So a recording whose limit is at most this size may keep
/// this much more, in memory.
const SPARE_MEMORY: u64 = 4 << 20;

/// The most bytes that a recording on disk keeps in memory of the chunks that its repository has
/// failed to take.
const MOST_RESCUED_BYTES: u64 = 16 << 20;

/// About how many bytes each chunk repeats after its preamble: threads, and the events that come
/// once a chunk.
const REPEATED_BYTES: u64 = 2 << 10;

/// Chunks, oldest first, each with the rules that the recording had while it was written.
#[derive(Debug, Default)]
pub(crate) struct Ring {
    chunks: VecDeque<(Arc<Chunk>, Arc<[Rule]>)>,
    /// How many chunks at the front are finished, and their size. A ring may hold thousands, and is
    /// measured after each block of events.
    settled: usize,
    settled_size: u64,
    /// How many chunks at the front were moved to memory because of the limit, and their size.
    moved: usize,
    moved_size: u64,
    /// The sum of the chunks' overheads.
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
    /// file alive, so it copies the chunks that it shares with a recording on disk.
    pub(crate) fn settle(&mut self, is_on_disk: bool) {
        while let Some((chunk, _)) = self.chunks.get_mut(self.settled) {
            if chunk.finished().is_none() {
                return;
            }
            if !is_on_disk {
                move_to_memory(chunk);
            }
            let is_rescued = is_on_disk && chunk.size_in_memory() > 0;
            self.settled_size += chunk.size();
            self.settled += 1;
            if is_rescued {
                self.limit_rescued();
            }
        }
    }

    /// Keeps to [`MOST_RESCUED_BYTES`] by dropping the bytes of the oldest chunks. A chunk that is
    /// mostly in a file stays.
    fn limit_rescued(&mut self) {
        let most = MOST_RESCUED_BYTES.min(budget::chunks_in_memory());
        let mut in_memory = 0;
        for (chunk, _) in self.chunks.range_mut(..self.settled).rev() {
            in_memory += chunk.size_in_memory();
            if in_memory > most && chunk.size_in_memory() > chunk.size() / 2 {
                *chunk = Arc::new(chunk.without_bytes());
            }
        }
    }

    /// Drops the oldest chunks until the ring fits into `max_size`.
    ///
    /// The ring may stay somewhat larger if, without its oldest chunk, its events would fill less
    /// than seven eighths of `max_size`. That lets a dump be at least three quarters full. If the
    /// files then exceed `max_size` by more than `slack`, the oldest chunks are moved to memory.
    ///
    /// The last two chunks always stay, since the open one may be empty.
    pub(crate) fn evict_by_size(&mut self, max_size: u64, slack: u64) {
        while self.chunks.len() > 2 && !self.keeps_oldest(max_size, slack) {
            self.pop();
        }
        while self.moved < self.settled
            && self.size() - self.moved_size > max_size.saturating_add(slack)
        {
            let chunk = &mut self.chunks[self.moved].0;
            if chunk.size() > SPARE_MEMORY {
                return;
            }
            move_to_memory(chunk);
            self.moved += 1;
            self.moved_size += chunk.size();
        }
    }

    fn keeps_oldest(&self, max_size: u64, slack: u64) -> bool {
        let size = self.size();
        if size <= max_size {
            return true;
        }
        let (oldest, _) = &self.chunks[0];
        let overhead_after =
            self.overhead - oldest.overhead + REPEATED_BYTES * self.chunks.len() as u64;
        let events_after = size.saturating_sub(oldest.size() + overhead_after);
        let allowed = if max_size <= SPARE_MEMORY { SPARE_MEMORY } else { slack };
        // Once the limit has been lowered, one chunk may hold nearly all that is wanted.
        let is_outsize = oldest.size() - oldest.overhead > max_size / 4 + slack;
        let is_needed = events_after < max_size / 8 * 7;
        is_needed && (size - max_size <= allowed || is_outsize)
    }

    /// Drops the chunks that ended before `time`.
    pub(crate) fn evict_before(&mut self, time: Ticks) {
        let has_ended = |chunk: &Chunk| chunk.finished().is_some_and(|it| it.end.ticks.0 < time.0);
        while self.chunks.len() > 1 && has_ended(&self.chunks[0].0) {
            self.pop();
        }
    }

    fn pop(&mut self) {
        let Some((chunk, _)) = self.chunks.pop_front() else { return };
        self.overhead -= chunk.overhead;
        if self.moved > 0 {
            self.moved -= 1;
            self.moved_size -= chunk.size();
        }
        if self.settled > 0 {
            self.settled -= 1;
            self.settled_size -= chunk.size();
        }
    }
}

fn move_to_memory(chunk: &mut Arc<Chunk>) {
    if chunk.path().is_some()
        && let Some(copy) = chunk.copy_to_memory()
    {
        *chunk = Arc::new(copy);
    }
}
