//! The chunks that take no more events, but still wait for the names of their frames.

use std::collections::VecDeque;
use std::time::Instant;

use super::NAMING_TIMEOUT;
use super::open_chunk::OpenChunk;
use crate::base::clock::Moment;
use crate::base::config::budget;

/// The most stacks without names that the waiting chunks may hold together.
const MOST_UNNAMED_STACKS: usize = 200_000;

/// The most chunks that may wait. Each holds a file open.
const MOST_CHUNKS: usize = 64;

/// A queue, since chunks must be finished in the order in which they began.
pub(super) struct EndedChunks {
    queue: VecDeque<EndedChunk>,
    /// The most bytes that the waiting chunks may hold in memory.
    memory_limit: u64,
}

struct EndedChunk {
    chunk: OpenChunk,
    end: Moment,
    waiting_since: Instant,
}

impl EndedChunks {
    pub(super) fn new() -> Self {
        Self { queue: VecDeque::new(), memory_limit: budget::chunks_in_memory() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &OpenChunk> {
        self.queue.iter().map(|ended| &ended.chunk)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut OpenChunk> {
        self.queue.iter_mut().map(|ended| &mut ended.chunk)
    }

    pub(super) fn push(&mut self, chunk: OpenChunk, end: Moment) {
        self.queue.push_back(EndedChunk { chunk, end, waiting_since: Instant::now() });
    }

    /// Takes the oldest chunk and its end, if the chunk has its names or can wait no longer.
    pub(super) fn pop_ready(&mut self) -> Option<(OpenChunk, Moment)> {
        let oldest = self.queue.front()?;
        let is_ready = oldest.chunk.unnamed_stacks() == 0
            || oldest.waiting_since.elapsed() > NAMING_TIMEOUT
            || self.is_over_a_limit();
        if !is_ready {
            return None;
        }
        self.queue.pop_front().map(|ended| (ended.chunk, ended.end))
    }

    fn is_over_a_limit(&self) -> bool {
        let unnamed_stacks: usize = self.iter().map(OpenChunk::unnamed_stacks).sum();
        let in_memory = self.iter().filter(|chunk| !chunk.writer.is_sound_on_disk());
        let memory: u64 = in_memory.map(|chunk| chunk.writer.chunk().size()).sum();
        self.queue.len() > MOST_CHUNKS
            || unnamed_stacks > MOST_UNNAMED_STACKS
            || memory > self.memory_limit
    }
}
