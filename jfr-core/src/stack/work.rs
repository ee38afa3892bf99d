//! Counts the misses of the unwinder's caches, for the benchmark and the tests.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static COUNTS: Counts = Counts { walks: AtomicU64::new(0), rules_read: AtomicU64::new(0) };

/// The alignment keeps the counters off the cache lines that every commit reads.
#[repr(align(128))]
struct Counts {
    walks: AtomicU64,
    rules_read: AtomicU64,
}

/// The slow steps that this process has taken so far.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Stacks and call paths that were not in the memo.
    pub walks: u64,
    /// Unwind rules that the cache did not have.
    pub rules_read: u64,
}

/// The counts as they are now.
pub fn work() -> Work {
    Work { walks: COUNTS.walks.load(Relaxed), rules_read: COUNTS.rules_read.load(Relaxed) }
}

pub(super) fn count_walk() {
    COUNTS.walks.fetch_add(1, Relaxed);
}

#[allow(dead_code, reason = "only the tuned unwinder reads rules")]
pub(super) fn count_rule() {
    COUNTS.rules_read.fetch_add(1, Relaxed);
}
