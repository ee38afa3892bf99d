//! Turns runs of flows into statistics.
//!
//! A `thread` knows which blocks are open on it. Each `run` of a flow grows a `tree` of its own, in
//! which equal blocks merge as they end. When the run ends, a hash of the tree names the flow in the
//! `catalog`, and the durations go into the thread's `outbox`. From there they reach the `ledger`,
//! in batches, which has a `sink` for each capture and one for the `monitor`.

mod catalog;
mod endless;
mod events;
mod feature;
mod histogram;
mod kept_labels;
mod ledger;
pub(crate) mod monitor;
mod outbox;
mod place;
mod run;
mod shape;
mod sink;
mod slow;
mod thread;
mod tree;

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32};

pub(crate) use self::catalog::{Cause, Variant};
pub(crate) use self::events::install;
pub(crate) use self::feature::{FlowProfiler, forked};
pub(crate) use self::kept_labels::KeptLabels;
pub(crate) use self::ledger::{SinkId, close_sink, finish_capture, open_sink};
pub(crate) use self::place::{Open, Place, Visit, current, open};
pub(crate) use self::shape::Shape;
#[cfg(feature = "http")]
pub(crate) use self::sink::{BOUNDS, Total};
pub(crate) use self::thread::{Ticket, admit, begin, end, label};

/// Grows with each sink that opens, and is 0 while there is none. A run counts in the sinks that
/// were there when it began.
static GENERATION: AtomicU32 = AtomicU32::new(0);

static USES_STACKS: AtomicBool = AtomicBool::new(true);

#[inline(always)]
pub(crate) fn is_on() -> bool {
    GENERATION.load(Relaxed) != 0
}

/// Whoever sees a generation also sees the clock that was started for it.
fn generation() -> u32 {
    GENERATION.load(Acquire)
}

pub(crate) fn use_stacks(is_used: bool) {
    USES_STACKS.store(is_used, Relaxed);
}

pub(crate) fn uses_stacks() -> bool {
    USES_STACKS.load(Relaxed)
}
