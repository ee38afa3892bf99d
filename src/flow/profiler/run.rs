//! The runs of flows that a thread adds to.
//!
//! Locks and reference counts would be half of what a block costs. So a run is its thread's own
//! until a future or a handle refers to it, and only then moves behind a lock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jfr_core::Start;

use super::endless::Intake;
use super::outbox::Outbox;
use super::slow::SlowFlow;
use super::tree::{Index, ROOT, Tree};
use crate::flow::{Labels, Site};

/// How many shared runs a thread keeps for their memory.
const SPARE_RUNS: usize = 4;

/// One run of a flow.
#[derive(Debug, Default)]
pub(super) struct Run {
    pub(super) tree: Tree,
    /// Until it has ended: its start, and the profiler's generation then.
    pub(super) began: Option<(Start, u32)>,
    pub(super) intake: Intake,
}

/// A run that several tasks may add to.
#[derive(Debug, Default)]
pub(super) struct SharedRun(Mutex<Run>);

impl SharedRun {
    /// Unless it has ended.
    #[inline]
    pub(super) fn lock(&self) -> Option<MutexGuard<'_, Run>> {
        Some(self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .filter(|run| run.began.is_some())
    }
}

/// A block of a run.
#[derive(Clone, Debug)]
pub(super) struct Spot {
    /// Without one, the run is the thread's own, and the spot stays in that thread's frames.
    pub(super) shared: Option<Arc<SharedRun>>,
    pub(super) index: Index,
}

#[derive(Default)]
pub(super) struct Runs {
    own: Run,
    spare: Vec<Arc<SharedRun>>,
    outbox: Outbox,
    /// Committed once the thread is no longer borrowed, since that may panic or wait.
    slow: Vec<SlowFlow>,
}

impl Runs {
    pub(super) fn has_own(&self) -> bool {
        self.own.began.is_some()
    }

    /// Begins the thread's own run, in place of any other.
    #[inline]
    pub(super) fn begin(&mut self, site: Site, labels: &dyn Labels) -> Spot {
        let generation = super::generation();
        self.own.tree.reset(site, labels);
        self.own.intake = Intake::default();
        let start = Start::now();
        self.own.tree.start(ROOT, start.ticks());
        self.own.began = Some((start, generation));
        Spot { shared: None, index: ROOT }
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

    /// Acts on the run of a spot, unless that has ended.
    #[inline(always)]
    pub(super) fn with<T>(&mut self, spot: &Spot, action: impl FnOnce(&mut Run) -> T) -> Option<T> {
        with_run(&mut self.own, spot, action)
    }

    /// Ends a block, or a run.
    #[inline(always)]
    pub(super) fn close(&mut self, spot: &Spot, label: Option<&str>) {
        let now = jfr_core::ticks();
        with_run(
            &mut self.own,
            spot,
            #[inline(always)]
            |run| {
                label.inspect(|label| run.tree.label(spot.index, label));
                run.tree.close(spot.index, now);
                if spot.index == ROOT {
                    finish(run, now, &mut self.outbox, &mut self.slow);
                }
            },
        );
        if let Spot { shared: Some(shared), index: ROOT } = spot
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
fn with_run<T>(own: &mut Run, spot: &Spot, action: impl FnOnce(&mut Run) -> T) -> Option<T> {
    let mut locked = match &spot.shared {
        Some(shared) => Some(shared.lock()?),
        None => None,
    };
    Some(action(locked.as_deref_mut().unwrap_or(own)))
}

#[inline(never)]
fn finish(run: &mut Run, now: i64, outbox: &mut Outbox, slow: &mut Vec<SlowFlow>) {
    let Some((start, generation)) = run.began.take() else { return };
    outbox.add(&run.tree, generation, |variant, list| {
        if let Some(flow) = SlowFlow::of(start.until(now), variant, &run.tree, list) {
            slow.push(flow);
        }
    });
}
