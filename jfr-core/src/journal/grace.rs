//! Keeps new chunks on disk until a follower of the repository has had time to open them.
//!
//! Nothing is kept while nobody follows, since an exit waits for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::journal::store::Chunk;

/// The JDK looks for news once a second, and reads a chunk to its end before it opens the next.
const GRACE: Duration = Duration::from_secs(3);

const MOST_CHUNKS: usize = 8;

#[derive(Default)]
pub(crate) struct Grace(VecDeque<(Instant, Arc<Chunk>)>);

impl Grace {
    pub(crate) fn keep(&mut self, chunk: Arc<Chunk>) {
        if self.0.len() == MOST_CHUNKS {
            self.0.pop_front();
        }
        self.0.push_back((Instant::now() + GRACE, chunk));
    }

    /// Lets go of the oldest while all are larger than `size`, so that they are among those that
    /// a recording of that size could hold.
    pub(crate) fn keep_within(&mut self, size: Option<u64>) {
        let held = |grace: &Self| grace.0.iter().map(|(_, chunk)| chunk.size()).sum::<u64>();
        while self.0.len() > 1 && size.is_some_and(|size| held(self) > size) {
            self.0.pop_front();
        }
    }

    pub(crate) fn expire(&mut self) {
        self.0.retain(|(end, _)| *end > Instant::now());
    }

    /// When the last chunk may go, if one is kept.
    pub(crate) fn end(&self) -> Option<Instant> {
        self.0.back().map(|(end, _)| *end)
    }
}
