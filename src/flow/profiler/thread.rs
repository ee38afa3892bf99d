//! The blocks that are open on this thread, innermost last.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use jfr_core::{Anchor, CallPath, CallSite};

use super::run::{Run, Runs, SharedRun, Spot};
use super::slow::SlowFlow;
use super::tree::{ROOT, Tree};
use super::{Cause, KeptLabels, USES_STACKS, ledger};
use crate::flow::{Kind, Labels, Site};

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// Names a frame, or with its lowest bit a block past the limits that was begun under that frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(NonZeroU64);

pub(super) struct Frame {
    /// Without one, it hides the frames under it.
    pub(super) spot: Option<Spot>,
    ticket: Ticket,
    anchor: Anchor,
    /// Whether it stands for a poll or a handle, and so ends no block.
    is_visit: bool,
    was_panicking: bool,
    /// How many blocks past the limits are open above it. All marks in them are ignored.
    pub(super) ignored: u32,
}

#[derive(Default)]
pub(super) struct Thread {
    pub(super) frames: Vec<Frame>,
    tickets: u64,
    pub(super) runs: Runs,
}

/// What has come of a mark.
pub(super) enum Begun {
    Block(Spot),
    PastLimits,
    Nothing,
}

/// Gives `None` while the thread ends, or is inside a mark already.
#[inline(always)]
pub(super) fn with<T>(action: impl FnOnce(&mut Thread) -> Option<T>) -> Option<T> {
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
        match &parent.spot {
            Some(spot) => thread.runs.with(spot, |run| run.takes_flow(parent.ignored)),
            None => Some(parent.ignored > 0),
        }
    });
    is_inner.unwrap_or(false)
}

#[inline(never)]
pub(crate) fn begin(
    kind: Kind,
    site: Site,
    labels: &dyn Labels,
    call: &CallSite,
) -> Option<Ticket> {
    // An allocator's mark must not wait for a lock that its own thread holds.
    if jfr_core::inside_recorder() {
        return None;
    }
    with(|thread| {
        let has_path = kind == Kind::Block && USES_STACKS.load(Relaxed);
        let parent = thread.frames.last().filter(|it| has_path && it.spot.is_some());
        let path = parent.map_or(CallPath::EMPTY, |parent| CallPath::between(call, parent.anchor));
        match thread.open(kind, site, path, labels) {
            Begun::Block(Spot { shared, index }) => {
                Some(thread.push(|| Some(Spot { shared, index }), call, false))
            }
            Begun::PastLimits => {
                let parent = thread.frames.last_mut()?;
                parent.ignored = parent.ignored.saturating_add(1);
                Some(Ticket(parent.ticket.0 | 1))
            }
            Begun::Nothing => None,
        }
    })
}

/// Ends a guard's block, or a visit, and the guards that are still open inside it.
#[inline(never)]
pub(crate) fn end(ticket: Ticket) {
    let slow = with(|thread| {
        let position = thread.frames.iter().rposition(|it| it.ticket.0 | 1 == ticket.0 | 1)?;
        if thread.frames[position].ticket != ticket {
            thread.frames[position].ignored = thread.frames[position].ignored.saturating_sub(1);
            return None;
        }
        let inside = thread.frames[position + 1..].iter().take_while(|it| !it.is_visit).count();
        if inside > 0 {
            thread.end_inside(position, inside);
        }
        thread.end_frame(position);
        thread.runs.take_slow()
    });
    if let Some(slow) = slow {
        slow.into_iter().for_each(SlowFlow::commit);
    }
}

/// Gives end labels to a guard's block, or to the innermost.
pub(crate) fn label(ticket: Option<Ticket>, labels: &dyn Labels) {
    with(|thread| {
        let frame = match ticket {
            Some(ticket) => thread.frames.iter().rfind(|frame| frame.ticket == ticket)?,
            None => thread.frames.last().filter(|frame| frame.ignored == 0)?,
        };
        let spot = frame.spot.as_ref()?;
        thread.runs.with(spot, |run| run.tree.label(spot.index, labels))
    });
}

impl Frame {
    /// Gives up the run that this frame began, if that is open and `is_leaked`.
    fn abandon(&self, runs: &mut Runs, is_leaked: impl FnOnce(&Tree) -> bool) -> Option<()> {
        let spot = self.spot.as_ref().filter(|spot| spot.index == ROOT && !self.is_visit)?;
        runs.with(spot, |run| {
            let (_, generation) = run.began.take_if(|_| is_leaked(&run.tree))?;
            ledger::note_leak(&run.tree[ROOT], generation);
            Some(())
        })?
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.frames.iter().for_each(|frame| _ = frame.abandon(&mut self.runs, |_| true));
    }
}

impl Thread {
    /// Begins a block under the innermost frame, or a run.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        kind: Kind,
        site: Site,
        path: CallPath,
        labels: &dyn Labels,
    ) -> Begun {
        if kind == Kind::Flow {
            if self.runs.has_own() {
                // That run is endless or hidden under a visit, and makes room.
                self.share_own();
            }
            return Begun::Block(self.runs.begin(site, labels));
        }
        let Some(parent) = self.frames.last() else { return Begun::Nothing };
        if parent.ignored > 0 {
            return Begun::PastLimits;
        }
        let Some(parent) = &parent.spot else { return Begun::Nothing };
        let opened = self.runs.with(parent, |Run { tree, .. }| {
            let index = tree.open(parent.index, site, path, labels)?;
            tree.start(index, jfr_core::ticks());
            Some(index)
        });
        match opened {
            Some(Some(index)) => Begun::Block(Spot { shared: parent.shared.clone(), index }),
            Some(None) => Begun::PastLimits,
            None => Begun::Nothing,
        }
    }

    /// The same spot, in a form that may leave the thread.
    #[inline]
    pub(super) fn share(&mut self, mut spot: Spot) -> Spot {
        spot.shared.get_or_insert_with(|| self.share_own());
        spot
    }

    fn share_own(&mut self) -> Arc<SharedRun> {
        let shared = self.runs.share_own();
        for spot in self.frames.iter_mut().filter_map(|frame| frame.spot.as_mut()) {
            spot.shared.get_or_insert_with(|| shared.clone());
        }
        shared
    }

    /// Builds the frame, with its spot, in its place: a copy of fields that have just been stored
    /// would stall for a tenth of a block's time.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        spot: impl FnOnce() -> Option<Spot>,
        call: &CallSite,
        is_visit: bool,
    ) -> Ticket {
        self.tickets += 2;
        let ticket = Ticket(NonZeroU64::MIN.saturating_add(self.tickets - 1));
        let (anchor, was_panicking) = (call.anchor(), thread::panicking());
        let frame = || Frame { spot: spot(), ticket, anchor, is_visit, was_panicking, ignored: 0 };
        self.frames.extend(std::iter::once_with(frame));
        ticket
    }

    #[inline(always)]
    fn end_frame(&mut self, position: usize) {
        let frame = &self.frames[position];
        if let Some(spot) = frame.spot.as_ref().filter(|_| !frame.is_visit) {
            let has_panicked = thread::panicking() && !frame.was_panicking;
            self.runs.close(spot, has_panicked.then_some("panic"));
        }
        // Unlike `remove`, this moves nothing when the frame is the last.
        if position + 1 == self.frames.len() {
            self.frames.truncate(position);
        } else {
            self.frames.remove(position);
        }
    }

    /// Ends the `count` guards above a frame, and blames the outermost for staying open.
    #[cold]
    fn end_inside(&mut self, position: usize, count: usize) {
        if let Some(spot) = &self.frames[position + 1].spot {
            self.runs.with(spot, |Run { tree, .. }| {
                tree[spot.index].site.inspect(|site| tree.blame(site, Cause::Order))
            });
        }
        (position + 1..=position + count).rev().for_each(|position| self.end_frame(position));
    }

    /// Gives up the innermost run if the same flow begins again at the same depth of the stack. That
    /// is no recursion, so its guard has been leaked, and such runs would pile up on the thread.
    #[inline]
    fn abandon_leaked(&mut self, site: Site, labels: &dyn Labels, anchor: Anchor) {
        let is_root = |frame: &Frame| frame.spot.as_ref().is_some_and(|spot| spot.index == ROOT);
        let Some(position) = self.frames.iter().rposition(|it| it.is_visit || is_root(it)) else {
            return;
        };
        let is_same_flow = |tree: &Tree| {
            tree[ROOT].site == Some(site)
                && tree[ROOT].labels.bytes() == KeptLabels::new(labels).bytes()
        };
        let frame = &self.frames[position];
        if frame.anchor == anchor && frame.abandon(&mut self.runs, is_same_flow).is_some() {
            self.frames.truncate(position);
        }
    }
}
