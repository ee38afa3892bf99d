//! A test's capture, which the features hear of as they do of a recording.

use super::{features, recording};
use crate::base::os;
use crate::commit::capture::Collector;
use crate::commit::scope::Context;

/// Takes the events of the code that runs in its [`context`](Self::context).
#[derive(Debug)]
pub struct Capture {
    collector: Collector,
    /// It comes last, so that it is dropped after the collector.
    _notice: EndNotice,
}

/// Tells the features when it is dropped.
#[derive(Debug)]
struct EndNotice;

impl Capture {
    /// Begins a capture that no thread is in yet.
    pub fn start() -> Self {
        super::watch_forks();
        let collector = Collector::start();
        features::configured();
        os::keep_loaded();
        recording::watch_panics();
        Self { collector, _notice: EndNotice }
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

impl Drop for EndNotice {
    fn drop(&mut self) {
        features::configured();
    }
}
