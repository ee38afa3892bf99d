//! Keeps new chunks on disk until a follower has had time to open them.
//!
//! A follower is another process that reads the repository while it is written. No chunk is kept
//! while nobody follows, since an exit waits for the kept chunks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::store::{Chunk, Repository};

/// How long a new chunk is kept. The JDK looks for new data once a second, and reads a chunk to its
/// end before it opens the next.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

/// A process that has read an open chunk counts as a follower for this long.
const FOLLOWER_TIMEOUT: Duration = Duration::from_secs(60);

const MOST_KEPT_CHUNKS: usize = 8;

#[derive(Default)]
pub(super) struct Followers {
    /// When an open chunk was last found to have been read: the only sign of a JDK that follows.
    last_read: Option<Instant>,
    /// The kept chunks, oldest first, each with the end of its grace period.
    kept: VecDeque<(Instant, Arc<Chunk>)>,
}

impl Followers {
    /// Notes that another process has read the open chunk.
    pub(super) fn note_read(&mut self) {
        self.last_read = Some(Instant::now());
    }

    /// Keeps a chunk that has just begun in `repository`, if that has a follower.
    pub(super) fn keep_if_followed(&mut self, chunk: &Arc<Chunk>, repository: &Repository) {
        let was_read = self.last_read.is_some_and(|read| read.elapsed() < FOLLOWER_TIMEOUT);
        if !was_read && !repository.is_watched() {
            return;
        }
        if self.kept.len() == MOST_KEPT_CHUNKS {
            self.kept.pop_front();
        }
        self.kept.push_back((Instant::now() + GRACE_PERIOD, chunk.clone()));
    }

    /// Releases the oldest chunks until the rest fit into `size`, or only one is left.
    pub(super) fn release_beyond(&mut self, size: u64) {
        while self.kept.len() > 1 && self.kept_size() > size {
            self.kept.pop_front();
        }
    }

    /// Releases the chunks whose grace period is over.
    pub(super) fn release_expired(&mut self) {
        self.kept.retain(|(end, _)| *end > Instant::now());
    }

    /// When the last grace period ends, if any chunk is kept.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.kept.back().map(|(end, _)| *end)
    }

    fn kept_size(&self) -> u64 {
        self.kept.iter().map(|(_, chunk)| chunk.size()).sum()
    }
}
