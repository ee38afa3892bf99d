//! The limit on how many flows a run takes as its blocks.
//!
//! The rule is in [`InnerFlows`], and is applied to one of two counts. While the profiler is on, a
//! run has one count that all its tasks share. While the profiler is off, a run has no shared state,
//! so each thread and future carries a count of its own.

use std::cell::Cell;

thread_local! {
    static CURRENT: Cell<InnerFlows> = const { Cell::new(InnerFlows::OUTSIDE_RUN) };
}

/// How many flows have begun inside a run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct InnerFlows(u32);

impl InnerFlows {
    /// The most flows that a run takes as its blocks.
    pub(crate) const LIMIT: u32 = 1024;

    pub(crate) const OF_NEW_RUN: Self = Self(0);

    /// Past the limit, so that every flow outside a run begins a new run.
    const OUTSIDE_RUN: Self = Self(u32::MAX);

    /// Counts a flow, and returns whether the run takes it as a block. `exempt` of the flows so far
    /// do not count toward the limit.
    #[inline]
    pub(crate) fn add(&mut self, exempt: u32) -> bool {
        self.0 = self.0.saturating_add(1);
        self.0.saturating_sub(exempt) <= Self::LIMIT
    }

    /// Calls [`add`](Self::add) on this thread's count.
    #[inline]
    pub(crate) fn add_to_current() -> bool {
        let mut count = CURRENT.get();
        let is_taken = count.add(0);
        CURRENT.set(count);
        is_taken
    }

    /// The count of the run that this thread is in.
    #[inline]
    pub(crate) fn current() -> Self {
        CURRENT.get()
    }

    /// Makes this the thread's count, and returns the previous count.
    #[inline]
    pub(crate) fn install(self) -> Self {
        CURRENT.replace(self)
    }
}
