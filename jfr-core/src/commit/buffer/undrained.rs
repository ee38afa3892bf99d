//! Events on their way from a block into a chunk.

use std::sync::atomic::Ordering::Release;

use jfr_format::leftovers::Progress;

use crate::base::sync::AtomicU64;
use crate::thread::ThreadIdentity;

/// One thread's events that no chunk has yet.
pub(crate) struct Undrained<'a> {
    pub(crate) owner: &'a ThreadIdentity,
    pub(crate) events: &'a [u8],
    /// The offset of `events` in their block.
    pub(super) drained: usize,
    /// The [`Progress`] word in the block's header. `None` for events that were written directly.
    pub(super) progress: Option<&'a AtomicU64>,
}

impl<'a> Undrained<'a> {
    pub(crate) fn without_block(owner: &'a ThreadIdentity, events: &'a [u8]) -> Self {
        Self { owner, events, drained: 0, progress: None }
    }

    /// Has `write` put the first `len` bytes into the open chunk, from `offset` on.
    ///
    /// If the process dies at any point of this, a recovery finds those bytes exactly once: either in
    /// the block or in the chunk.
    pub(crate) fn hand_over<T>(&mut self, len: usize, offset: u64, write: impl FnOnce() -> T) -> T {
        self.note_progress(offset);
        let written = write();
        self.events = &self.events[len..];
        self.drained += len;
        self.note_progress(0);
        written
    }

    fn note_progress(&self, writing_at: u64) {
        if let Some(word) = self.progress {
            word.store(Progress { drained: self.drained, writing_at }.pack(), Release);
        }
    }
}
