//! A test's capture, which collects events in memory and needs no recorder thread.

use super::recording;
use crate::base::os;
use crate::commit::capture::Collector;
use crate::commit::scope::Context;

/// Takes the events of the code that runs in its [`context`](Self::context).
#[derive(Debug)]
pub struct Capture {
    collector: Collector,
}

impl Capture {
    /// Begins a capture that no thread is in yet.
    pub fn start() -> Self {
        super::watch_forks();
        let collector = Collector::start();
        os::keep_loaded();
        recording::watch_panics();
        Self { collector }
    }

    /// The present scope, inside this capture.
    pub fn context(&self) -> Context {
        self.collector.context()
    }

    /// A recording of one chunk, with the events in the order of their commits.
    pub fn finish(self) -> Vec<u8> {
        self.collector.finish()
    }
}
