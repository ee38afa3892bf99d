//! Commits on the recorder thread, which bypass the arena. That thread is the one that frees room in
//! the arena, so it could not wait for any.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Undrained;
use crate::thread::scratch::ScratchBuffer;
use crate::thread::{self, ThreadIdentity};

thread_local! {
    /// The other threads that this thread's direct records are about, by their keys, until a chunk
    /// has those records.
    static OTHER_THREADS: RefCell<BTreeMap<u64, ThreadIdentity>> =
        const { RefCell::new(BTreeMap::new()) };
}

/// Takes note that a direct record is about `thread`, so that the chunk will get its name.
pub(super) fn note_other_thread(thread: &ThreadIdentity) {
    OTHER_THREADS.with_borrow_mut(|threads| threads.insert(thread.key.0, *thread));
}

impl Undrained<'_> {
    /// Visits the threads besides the owner that the events may be about. Only direct records have any.
    pub(crate) fn visit_other_threads(&self, visit: impl FnMut(&ThreadIdentity)) {
        OTHER_THREADS.with_borrow(|threads| threads.values().for_each(visit));
    }

    /// Forgets the other threads, if all events have been handed over.
    pub(crate) fn release_other_threads(&self) {
        if self.events.is_empty() {
            OTHER_THREADS.with_borrow_mut(BTreeMap::clear);
        }
    }
}

/// Runs `action`, and returns the records of the events that it commits.
pub(crate) fn write_directly(action: impl FnOnce()) -> Vec<u8> {
    thread::with(|state| {
        state.writer.try_with(|writer| {
            // Without a block, every commit takes the slow path, which looks for this buffer.
            writer.seal();
            // Not a `Vec`, since a signal handler that commits may run on this thread too.
            writer.direct = ScratchBuffer::new();
        });
        action();
        let records = state.writer.try_with(|writer| writer.direct.take()).flatten();
        records.map(|records| records.bytes().to_vec()).unwrap_or_default()
    })
}
