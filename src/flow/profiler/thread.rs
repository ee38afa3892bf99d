//! The blocks that are open on this thread, innermost last.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use jfr_core::{Anchor, CallPath, CallSite};

use super::run::{BlockRef, FlowRun, Runs, SharedRun};
use super::slow::SlowFlow;
use super::tree::{BlockTree, ROOT};
use super::{Cause, KeptLabels, USES_STACKS, ledger};
use crate::flow::{Labels, MarkKind, Site};

thread_local! {
    static THREAD: RefCell<ThreadBlocks> = RefCell::default();
}

/// Identifies a frame by an even number. That number plus one identifies any block that began under
/// the frame and is ignored, because it is past the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FrameId(NonZeroU64);

/// One entry of a thread's stack of open blocks.
pub(super) struct BlockFrame {
    /// The block. A frame without a block hides the frames under it.
    pub(super) block: Option<BlockRef>,
    frame_id: FrameId,
    anchor: Anchor,
    /// Whether the frame only enters a block for a poll or a handle. Its end does not end the block.
    is_entered: bool,
    was_panicking: bool,
    /// How many blocks past the limits are open above this frame. All marks in them are ignored.
    pub(super) ignored: u32,
}

#[derive(Default)]
pub(super) struct ThreadBlocks {
    pub(super) frames: Vec<BlockFrame>,
    last_frame_id: u64,
    pub(super) runs: Runs,
}

/// What has come of a mark.
pub(super) enum MarkOutcome {
    Block(BlockRef),
    PastLimits,
    Nothing,
}

/// Runs `action` on this thread's open blocks. Returns `None` without running it while the thread
/// ends, or if this is a nested call.
#[inline(always)]
pub(super) fn with<T>(action: impl FnOnce(&mut ThreadBlocks) -> Option<T>) -> Option<T> {
    THREAD.try_with(|thread| action(&mut *thread.try_borrow_mut().ok()?)).ok()?
}

/// Whether the run that the thread is in takes a flow that begins now as its block. Only a guard
/// has a `call`.
#[inline(never)]
pub(crate) fn admit(site: Site, labels: &dyn Labels, call: Option<&CallSite>) -> bool {
    let is_inner = with(|thread| {
        // An allocator's mark must not wait for a lock that its own thread holds.
        if thread.frames.is_empty() || jfr_core::inside_recorder() {
            return None;
        }
        if let Some(call) = call {
            thread.abandon_leaked(site, labels, call.anchor());
        }
        let parent = thread.frames.last()?;
        match &parent.block {
            Some(block) => thread.runs.with(block, |run| run.takes_flow(parent.ignored)),
            None => Some(parent.ignored > 0),
        }
    });
    is_inner.unwrap_or(false)
}

/// Begins a guard's flow or block. Returns the id to pass to [`end`], unless nothing was begun.
#[inline(never)]
pub(crate) fn begin(
    kind: MarkKind,
    site: Site,
    labels: &dyn Labels,
    call: &CallSite,
) -> Option<FrameId> {
    // An allocator's mark must not wait for a lock that its own thread holds.
    if jfr_core::inside_recorder() {
        return None;
    }
    with(|thread| {
        let has_path = kind == MarkKind::Block && USES_STACKS.load(Relaxed);
        // A block past the limits needs no path. In a deep recursion, finding it would take long.
        let is_recorded = |parent: &&BlockFrame| parent.block.is_some() && parent.ignored == 0;
        let parent = thread.frames.last().filter(|parent| has_path && is_recorded(parent));
        let path = parent.map_or(CallPath::EMPTY, |parent| CallPath::between(call, parent.anchor));
        match thread.open(kind, site, path, labels) {
            MarkOutcome::Block(BlockRef { shared, index }) => {
                Some(thread.push(|| Some(BlockRef { shared, index }), call, false))
            }
            MarkOutcome::PastLimits => {
                let parent = thread.frames.last_mut()?;
                parent.ignored = parent.ignored.saturating_add(1);
                Some(FrameId(parent.frame_id.0 | 1))
            }
            MarkOutcome::Nothing => None,
        }
    })
}

/// Ends a frame, and the guards that are still open inside it.
#[inline(never)]
pub(crate) fn end(frame_id: FrameId) {
    let slow = with(|thread| {
        let position = thread.frames.iter().rposition(|it| it.frame_id.0 | 1 == frame_id.0 | 1)?;
        if thread.frames[position].frame_id != frame_id {
            thread.frames[position].ignored = thread.frames[position].ignored.saturating_sub(1);
            return None;
        }
        if position + 1 < thread.frames.len() {
            thread.end_inside(position);
        }
        thread.end_frame(position);
        thread.runs.take_slow()
    });
    if let Some(slow) = slow {
        for flow in slow {
            SlowFlow::commit(flow);
        }
    }
}

/// Gives end labels to a guard's block, or to the innermost.
pub(crate) fn label(frame_id: Option<FrameId>, labels: &dyn Labels) {
    with(|thread| {
        let frame = match frame_id {
            Some(frame_id) => thread.frames.iter().rfind(|frame| frame.frame_id == frame_id)?,
            None => thread.frames.last().filter(|frame| frame.ignored == 0)?,
        };
        let block = frame.block.as_ref()?;
        thread.runs.with(block, |run| run.tree.label(block.index, labels))
    });
}

impl BlockFrame {
    /// Gives up the run that this frame began, if that run is open and `is_leaked` says so.
    fn abandon(&self, runs: &mut Runs, is_leaked: impl FnOnce(&BlockTree) -> bool) -> Option<()> {
        let block = self.block.as_ref().filter(|block| block.index == ROOT && !self.is_entered)?;
        runs.with(block, |run| {
            let (_, generation) = run.began.take_if(|_| is_leaked(&run.tree))?;
            ledger::note_leak(&run.tree[ROOT], generation);
            Some(())
        })?
    }
}

impl Drop for ThreadBlocks {
    fn drop(&mut self) {
        for frame in &self.frames {
            frame.abandon(&mut self.runs, |_| true);
        }
    }
}

impl ThreadBlocks {
    /// Begins a block under the innermost frame, or a run.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        kind: MarkKind,
        site: Site,
        path: CallPath,
        labels: &dyn Labels,
    ) -> MarkOutcome {
        if kind == MarkKind::Flow {
            if self.runs.has_own() {
                // The thread's own run is endless, or hidden by a poll or a handle. It moves behind
                // a lock, so that the new run can be the thread's own.
                self.share_own();
            }
            return MarkOutcome::Block(self.runs.begin(site, labels));
        }
        let Some(parent) = self.frames.last() else { return MarkOutcome::Nothing };
        if parent.ignored > 0 {
            return MarkOutcome::PastLimits;
        }
        let Some(parent) = &parent.block else { return MarkOutcome::Nothing };
        let opened = self.runs.with(parent, |FlowRun { tree, .. }| {
            let index = tree.open(parent.index, site, path, labels)?;
            tree.start(index, jfr_core::ticks());
            Some(index)
        });
        match opened {
            Some(Some(index)) => {
                MarkOutcome::Block(BlockRef { shared: parent.shared.clone(), index })
            }
            Some(None) => MarkOutcome::PastLimits,
            None => MarkOutcome::Nothing,
        }
    }

    /// Makes the reference usable on other threads, by moving its run behind a lock if need be.
    #[inline]
    pub(super) fn share(&mut self, mut block: BlockRef) -> BlockRef {
        block.shared.get_or_insert_with(|| self.share_own());
        block
    }

    fn share_own(&mut self) -> Arc<SharedRun> {
        let shared = self.runs.share_own();
        for block in self.frames.iter_mut().filter_map(|frame| frame.block.as_mut()) {
            block.shared.get_or_insert_with(|| shared.clone());
        }
        shared
    }

    /// Pushes a frame. It is built in place, since copying fields that have just been stored
    /// would stall the CPU for a tenth of a block's time.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        block: impl FnOnce() -> Option<BlockRef>,
        call: &CallSite,
        is_entered: bool,
    ) -> FrameId {
        self.last_frame_id += 2;
        let frame_id = FrameId(NonZeroU64::MIN.saturating_add(self.last_frame_id - 1));
        let anchor = call.anchor();
        let was_panicking = thread::panicking();
        let frame = || BlockFrame {
            block: block(),
            frame_id,
            anchor,
            is_entered,
            was_panicking,
            ignored: 0,
        };
        self.frames.extend(std::iter::once_with(frame));
        frame_id
    }

    #[inline(always)]
    fn end_frame(&mut self, position: usize) {
        let frame = &self.frames[position];
        if let Some(block) = frame.block.as_ref().filter(|_| !frame.is_entered) {
            let has_panicked = thread::panicking() && !frame.was_panicking;
            self.runs.close(block, has_panicked.then_some("panic"));
        }
        // Unlike `remove`, this moves nothing when the frame is the last.
        if position + 1 == self.frames.len() {
            self.frames.truncate(position);
        } else {
            self.frames.remove(position);
        }
    }

    /// Ends the guards above a frame, and blames the outermost for staying open.
    #[cold]
    fn end_inside(&mut self, position: usize) {
        let count = self.frames[position + 1..].iter().take_while(|it| !it.is_entered).count();
        if count == 0 {
            return;
        }
        if let Some(block) = &self.frames[position + 1].block {
            self.runs.with(block, |FlowRun { tree, .. }| {
                if let Some(site) = tree[block.index].site {
                    tree.blame(site, Cause::Order);
                }
            });
        }
        for inner in (position + 1..=position + count).rev() {
            self.end_frame(inner);
        }
    }

    /// Gives up the innermost run if the same flow begins again at the same depth of the stack. That
    /// is no recursion, so its guard has been leaked, and such runs would pile up on the thread.
    #[inline]
    fn abandon_leaked(&mut self, site: Site, labels: &dyn Labels, anchor: Anchor) {
        let is_root =
            |frame: &BlockFrame| frame.block.as_ref().is_some_and(|block| block.index == ROOT);
        let Some(position) = self.frames.iter().rposition(|it| it.is_entered || is_root(it)) else {
            return;
        };
        let is_same_flow = |tree: &BlockTree| {
            tree[ROOT].site == Some(site)
                && tree[ROOT].labels.bytes() == KeptLabels::new(labels).bytes()
        };
        let frame = &self.frames[position];
        if frame.anchor != anchor {
            return;
        }
        let abandoned = frame.abandon(&mut self.runs, is_same_flow);
        if abandoned.is_some() {
            self.frames.truncate(position);
        }
    }
}
