//! The chunks that wait for one subscriber. The recorder adds to them, and never waits for it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::thread::Thread;

use crate::base::Lock;
use crate::journal::store::{Chunk, Tally};

#[derive(Debug, Default)]
struct ChunkQueue {
    chunks: VecDeque<Arc<Chunk>>,
    /// What the chunks held that were let go since the subscriber last took one.
    dropped: Tally,
    is_closed: bool,
}

/// The subscriber's end.
#[derive(Debug)]
pub(super) struct Feed(Arc<Lock<ChunkQueue>>);

/// The recorder's end. Dropping it says that no chunk will follow.
#[derive(Debug)]
pub(crate) struct Feeder {
    queue: Arc<Lock<ChunkQueue>>,
    subscriber: Thread,
}

impl Feed {
    pub(super) fn new() -> Self {
        Self(Arc::new(Lock::new(ChunkQueue::default())))
    }

    /// Makes the other end, once the thread that reads this one is known.
    pub(super) fn feeder(&self) -> impl FnOnce(Thread) -> Feeder + use<> {
        let queue = self.0.clone();
        |subscriber| Feeder { queue, subscriber }
    }

    /// The next chunk, and what was dropped before it.
    pub(super) fn take(&self) -> Option<(Arc<Chunk>, Tally)> {
        let mut queue = self.0.lock();
        Some((queue.chunks.pop_front()?, mem::take(&mut queue.dropped)))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.0.lock().is_closed
    }
}

impl Feeder {
    pub(crate) fn add(&self, chunk: &Arc<Chunk>) {
        self.queue.lock().chunks.push_back(chunk.clone());
    }

    /// Lets go of the oldest chunks while all are larger than `max_size`.
    pub(crate) fn evict(&self, max_size: u64) {
        let mut queue = self.queue.lock();
        let mut size: u64 = queue.chunks.iter().map(|chunk| chunk.size()).sum();
        while size > max_size && queue.chunks.len() > 2 {
            let oldest = queue.chunks[0].clone();
            let Some(finished) = oldest.finished() else { break };
            queue.dropped += &finished.tally;
            queue.chunks.pop_front();
            size -= oldest.size();
        }
    }

    pub(crate) fn wake(&self) {
        self.subscriber.unpark();
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        self.queue.lock().is_closed = true;
        self.wake();
    }
}
