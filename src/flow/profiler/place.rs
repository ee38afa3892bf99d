//! Blocks that are not tied to a thread: those of futures, and those that handles refer to.

use std::sync::Arc;

use jfr_core::{CallPath, CallSite};

use super::KeptLabels;
use super::run::{BlockRef, Runs};
use super::slow::SlowFlow;
use super::thread::{self, FrameId, MarkOutcome};
use crate::flow::{MarkKind, Site};

/// The parent of the blocks that begin in a future or through a handle. `None` if that parent is
/// past the limits, so that all marks under it are ignored.
#[derive(Debug)]
struct ParentBlock(Option<BlockRef>);

/// A block that is kept in its tree for as long as a handle refers to it.
#[derive(Debug)]
struct RetainedBlock(ParentBlock);

impl Drop for RetainedBlock {
    fn drop(&mut self) {
        let Some(BlockRef { shared: Some(run), index }) = &self.0.0 else { return };
        let release = || {
            if let Some(mut run) = run.lock() {
                run.tree.release(*index);
            }
        };
        // With the thread borrowed, an allocator's marks do not ask for the same lock.
        let released = thread::with(|_| {
            release();
            Some(())
        });
        released.unwrap_or_else(release);
    }
}

/// The block that a [`Handle`](crate::flow::Handle) refers to.
#[derive(Clone, Debug)]
pub(crate) struct HandleBlock(Arc<RetainedBlock>);

/// The innermost open block on this thread.
pub(crate) fn current() -> Option<HandleBlock> {
    let block = thread::with(|thread| {
        let frame = thread.frames.last()?;
        if frame.ignored > 0 {
            return Some(None);
        }
        let block = frame.block.clone()?;
        thread.runs.with(&block, |run| run.tree.hold(block.index))?;
        Some(Some(thread.share(block)))
    });
    block.map(|block| HandleBlock(Arc::new(RetainedBlock(ParentBlock(block)))))
}

/// The block of a future. Dropping it ends it as cancelled.
#[derive(Debug)]
pub(crate) struct FutureBlock(ParentBlock);

pub(crate) fn open(kind: MarkKind, site: Site, labels: &KeptLabels) -> Option<FutureBlock> {
    thread::with(|thread| match thread.open(kind, site, CallPath::EMPTY, labels) {
        MarkOutcome::Block(block) => Some(FutureBlock(ParentBlock(Some(thread.share(block))))),
        MarkOutcome::PastLimits => Some(FutureBlock(ParentBlock(None))),
        MarkOutcome::Nothing => None,
    })
}

impl FutureBlock {
    pub(crate) fn end(mut self, label: Option<&str>) {
        self.close(label);
    }

    fn close(&mut self, label: Option<&str>) {
        let Some(block) = self.0.0.take() else { return };
        let close = |runs: &mut Runs| {
            runs.close(&block, label);
            runs.take_slow()
        };
        let slow = thread::with(|thread| Some(close(&mut thread.runs)));
        // A runtime may drop its tasks while the thread ends.
        if let Some(slow) = slow.unwrap_or_else(|| close(&mut Runs::default())) {
            for flow in slow {
                SlowFlow::commit(flow);
            }
        }
    }
}

impl Drop for FutureBlock {
    #[inline]
    fn drop(&mut self) {
        if self.0.0.is_some() {
            self.close(Some("cancelled"));
        }
    }
}

/// Keeps the thread at a block, or outside any flow, until it is dropped on the same thread.
#[derive(Debug)]
pub(crate) struct EnteredBlock(Option<FrameId>);

impl EnteredBlock {
    #[inline]
    pub(crate) fn of_future(open: Option<&FutureBlock>, call: &CallSite) -> Self {
        Self::new(open.map(|open| &open.0), call)
    }

    #[inline]
    pub(crate) fn of_handle(place: Option<&HandleBlock>, call: &CallSite) -> Self {
        Self::new(place.map(|place| &place.0.0), call)
    }

    fn new(location: Option<&ParentBlock>, call: &CallSite) -> Self {
        Self(thread::with(|thread| {
            let frame_id = thread.push(|| location.and_then(|it| it.0.clone()), call, true);
            thread.frames.last_mut()?.ignored = location.is_some_and(|it| it.0.is_none()).into();
            Some(frame_id)
        }))
    }
}

impl Drop for EnteredBlock {
    #[inline]
    fn drop(&mut self) {
        if let Some(frame_id) = self.0 {
            thread::end(frame_id);
        }
    }
}
