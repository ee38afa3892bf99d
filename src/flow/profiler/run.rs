//! The runs of flows that a thread adds to.
//!
//! Locks and reference counts would be half of what a block costs. So a run is its thread's own
//! until a future or a handle refers to it, and only then moves behind a lock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jfr_core::Start;

use super::endless::Intake;
use super::outbox::Outbox;
use super::slow::SlowFlow;
use super::tree::{BlockTree, Index, ROOT};
use crate::flow::{Labels, Site};

/// How many shared runs a thread keeps for their memory.
const SPARE_RUNS: usize = 4;

/// One run of a flow.
#[derive(Debug, Default)]
pub(super) struct FlowRun {
    pub(super) tree: BlockTree,
    /// The run's start, and the profiler's generation at that time. `None` once the run has ended.
    pub(super) began: Option<(Start, u32)>,
    pub(super) intake: Intake,
}

/// A run that several tasks may add to.
#[derive(Debug, Default)]
pub(super) struct SharedRun(Mutex<FlowRun>);

impl SharedRun {
    /// Locks the run. Returns `None` if it has ended.
    #[inline]
    pub(super) fn lock(&self) -> Option<MutexGuard<'_, FlowRun>> {
        Some(self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .filter(|run| run.began.is_some())
    }
}

/// A block of a run.
#[derive(Clone, Debug)]
pub(super) struct BlockRef {
    /// `None` if the run is the thread's own. Such a reference must stay in that thread's frames.
    pub(super) shared: Option<Arc<SharedRun>>,
    pub(super) index: Index,
}

#[derive(Default)]
pub(super) struct Runs {
    own: FlowRun,
    spare: Vec<Arc<SharedRun>>,
    outbox: Outbox,
    /// Slow runs, to be committed once the thread is no longer borrowed, since a commit may panic
    /// or wait.
    slow: Vec<SlowFlow>,
}

impl Runs {
    pub(super) fn has_own(&self) -> bool {
        self.own.began.is_some()
    }

    /// Begins the thread's own run, in place of any other.
    #[inline]
    pub(super) fn begin(&mut self, site: Site, labels: &dyn Labels) -> BlockRef {
        let generation = super::generation();
        self.own.tree.reset(site, labels);
        self.own.intake = Intake::default();
        let start = Start::now();
        self.own.tree.start(ROOT, start.ticks());
        self.own.began = Some((start, generation));
        BlockRef { shared: None, index: ROOT }
    }

    /// Moves the thread's own run behind a lock.
    pub(super) fn share_own(&mut self) -> Arc<SharedRun> {
        let shared = self.spare.pop().unwrap_or_default();
        std::mem::swap(
            &mut *shared.0.lock().unwrap_or_else(PoisonError::into_inner),
            &mut self.own,
        );
        shared
    }

    /// Calls `action` with the run that a block belongs to, unless that run has ended.
    #[inline(always)]
    pub(super) fn with<T>(
        &mut self,
        block: &BlockRef,
        action: impl FnOnce(&mut FlowRun) -> T,
    ) -> Option<T> {
        with_run(&mut self.own, block, action)
    }

    /// Ends a block, or a run.
    #[inline(always)]
    pub(super) fn close(&mut self, block: &BlockRef, label: Option<&str>) {
        let now = jfr_core::ticks();
        with_run(
            &mut self.own,
            block,
            #[inline(always)]
            |run| {
                if let Some(label) = label {
                    run.tree.label(block.index, &label);
                }
                run.tree.close(block.index, now);
                if block.index == ROOT {
                    finish(run, now, &mut self.outbox, &mut self.slow);
                }
            },
        );
        if let BlockRef { shared: Some(shared), index: ROOT } = block
            && self.spare.len() < SPARE_RUNS
            && Arc::strong_count(shared) == 1
        {
            self.spare.push(shared.clone());
        }
    }

    #[inline(always)]
    pub(super) fn take_slow(&mut self) -> Option<Vec<SlowFlow>> {
        (!self.slow.is_empty()).then(|| std::mem::take(&mut self.slow))
    }
}

#[inline(always)]
fn with_run<T>(
    own: &mut FlowRun,
    block: &BlockRef,
    action: impl FnOnce(&mut FlowRun) -> T,
) -> Option<T> {
    let mut locked = match &block.shared {
        Some(shared) => Some(shared.lock()?),
        None => None,
    };
    Some(action(locked.as_deref_mut().unwrap_or(own)))
}

#[inline(never)]
fn finish(run: &mut FlowRun, now: i64, outbox: &mut Outbox, slow: &mut Vec<SlowFlow>) {
    let Some((start, generation)) = run.began.take() else { return };
    outbox.add(&run.tree, generation, |variant, list| {
        if let Some(flow) = SlowFlow::of(start.until(now), variant, &run.tree, list) {
            slow.push(flow);
        }
    });
}
