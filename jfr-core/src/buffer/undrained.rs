//! Events on their way from a block into a chunk.

use std::sync::atomic::Ordering::{Relaxed, Release};

use jfr_format::leftovers::Progress;

use super::Owner;
use crate::sync::AtomicU64;

/// One thread's events that no chunk has yet.
pub(crate) struct Undrained<'a> {
    pub(crate) owner: &'a Owner,
    pub(crate) events: &'a [u8],
    /// That of their block, if they are in one.
    pub(super) progress: Option<&'a AtomicU64>,
}

impl<'a> Undrained<'a> {
    pub(crate) fn without_block(owner: &'a Owner, events: &'a [u8]) -> Self {
        Self { owner, events, progress: None }
    }

    /// Has `write` put the first `len` bytes into the open chunk, from `offset` on.
    ///
    /// Wherever the process dies meanwhile, they count as being in the block or in the chunk, never
    /// in both or neither.
    pub(crate) fn hand_over<T>(&mut self, len: usize, offset: u64, write: impl FnOnce() -> T) -> T {
        let set = |more, writing_at| {
            self.progress.inspect(|word| {
                let drained = Progress::unpack(word.load(Relaxed)).drained + more;
                word.store(Progress { drained, writing_at }.pack(), Release);
            })
        };
        set(0, offset);
        let written = write();
        set(len, 0);
        self.events = &self.events[len..];
        written
    }
}
