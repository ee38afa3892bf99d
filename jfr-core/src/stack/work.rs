//! Counts what the caches did not spare, for the benchmark and the tests.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static WALKS: AtomicU64 = AtomicU64::new(0);
static RULES_READ: AtomicU64 = AtomicU64::new(0);

/// The slow steps that this process has taken so far.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Captures that the memo did not answer.
    pub walks: u64,
    /// Unwind rules that the cache did not have.
    pub rules_read: u64,
}

/// The counts as they are now.
pub fn work() -> Work {
    Work { walks: WALKS.load(Relaxed), rules_read: RULES_READ.load(Relaxed) }
}

pub(super) fn count_walk() {
    WALKS.fetch_add(1, Relaxed);
}

#[allow(dead_code, reason = "only the tuned unwinder reads rules")]
pub(super) fn count_rule() {
    RULES_READ.fetch_add(1, Relaxed);
}
