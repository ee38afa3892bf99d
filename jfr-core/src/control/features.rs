//! The one place where features join the runtime, which knows none of them.

use std::panic::PanicHookInfo;
use std::sync::Once;
use std::time::Instant;

use jfr_annotations::RecordingOptions;

use crate::base::{PerProcess, SetOnce};

static FEATURES: SetOnce<&[&dyn Feature]> = SetOnce::new();

/// Something that stands on the runtime, and declares its events as a user would.
///
/// What it commits on the recorder thread goes straight into the chunk, and so is never lost.
pub trait Feature: Sync {
    /// Called once in each process, before its first recording starts.
    fn install(&self) {}

    /// What `settings=profile` changes: pairs of `Type#setting` and a value.
    fn profile(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether it may yet define a type that matches this pattern of a setting.
    fn may_define(&self, _pattern: &str) -> bool {
        false
    }

    /// Called on the recorder thread when a recording with these options starts.
    fn starts(&self, _options: &RecordingOptions) {}

    /// Called on the recorder thread with the options of all that run, when those may have changed.
    fn running(&self, _options: &[&RecordingOptions]) {}

    /// Called when the merged settings may have changed, or a test's capture has begun or ended.
    fn configured(&self) {}

    /// Called on the recorder thread after [`configured`](Self::configured), and again no later
    /// than the time that it returns.
    fn work(&self) -> Option<Instant> {
        None
    }

    /// Called on the recorder thread before a chunk ends for a dump, or for a recording's start,
    /// change or stop.
    fn chunk_ends(&self, _reason: ChunkEnd) {}

    /// Called in a child of `fork`, which has no other thread, and must not start one.
    fn forked(&self) {}

    /// Called on a thread that panics, before any dump that this causes.
    fn panicked(&self, _info: &PanicHookInfo<'_>) {}
}

/// Why a chunk ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkEnd {
    /// A recording stops.
    Stop,
    /// All that run go on.
    Rotation,
}

/// Makes these the features of the process, unless it has some.
pub fn install_features(features: &'static [&'static dyn Feature]) {
    static IS_INSTALLED: PerProcess<Once> = PerProcess::new();
    super::watch_forks();
    IS_INSTALLED.get_or_init(Once::new).call_once(|| {
        // This is mostly the main thread. Its commits can use its `ThreadId` only if it has a handle.
        drop(std::thread::current());
        features.iter().for_each(|feature| feature.install());
        FEATURES.get_or_init(|| features);
    });
}

pub(crate) fn all() -> &'static [&'static dyn Feature] {
    FEATURES.get().copied().unwrap_or_default()
}

pub(crate) fn configured() {
    all().iter().for_each(|feature| feature.configured());
}
