//! Keeps new chunks on disk until a follower of the repository has had time to open them.
//!
//! Nothing is kept while nobody follows, since an exit waits for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::store::Chunk;

/// The JDK looks for news once a second, and reads a chunk to its end before it opens the next.
const GRACE: Duration = Duration::from_secs(3);

/// These chunks do not count toward any recording's limit.
const MOST_CHUNKS: usize = 8;

#[derive(Default)]
pub(super) struct Grace(VecDeque<(Instant, Arc<Chunk>)>);

impl Grace {
    pub(super) fn keep(&mut self, chunk: Arc<Chunk>) {
        if self.0.len() == MOST_CHUNKS {
            self.0.pop_front();
        }
        self.0.push_back((Instant::now() + GRACE, chunk));
    }

    pub(super) fn expire(&mut self) {
        self.0.retain(|(end, _)| *end > Instant::now());
    }

    /// When the last chunk may go, if one is kept.
    pub(super) fn end(&self) -> Option<Instant> {
        self.0.back().map(|(end, _)| *end)
    }
}
