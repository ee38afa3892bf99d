//! The blocks that are open on this thread, innermost last.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use jfr_core::{Anchor, CallPath, CallSite, Start};

use super::outbox::Outbox;
use super::slow::SlowFlow;
use super::tree::{Index, ROOT, Tree};
use super::{Cause, KeptLabels, USES_STACKS, ledger};
use crate::flow::{Kind, Labels, Site};

/// How many runs a thread keeps for their memory.
const SPARE_RUNS: usize = 4;

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// One run of a flow, which several tasks may add to.
#[derive(Debug, Default)]
pub(super) struct Run(Mutex<RunState>);

#[derive(Debug, Default)]
pub(super) struct RunState {
    pub(super) tree: Tree,
    /// Until it has ended: its start, and the profiler's generation then.
    pub(super) began: Option<(Start, u32)>,
}

impl Run {
    /// Unless it has ended.
    #[inline]
    pub(super) fn lock(&self) -> Option<MutexGuard<'_, RunState>> {
        Some(self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .filter(|run| run.began.is_some())
    }
}

/// A block of a run.
pub(super) type Spot = (Arc<Run>, Index);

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
    spare_runs: Vec<Arc<Run>>,
    outbox: Outbox,
    /// Committed once the thread is no longer borrowed, since that may panic or wait.
    slow: Vec<SlowFlow>,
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
        if kind == Kind::Flow {
            thread.abandon_leaked(site, labels, call.anchor());
        }
        let parent =
            thread.frames.last().filter(|it| it.spot.is_some() && USES_STACKS.load(Relaxed));
        let path = parent.map_or(CallPath::EMPTY, |parent| CallPath::between(call, parent.anchor));
        match thread.open(kind, site, path, labels) {
            Begun::Block(spot) => Some(thread.push(Some(spot), call, false)),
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
            thread.frames[position + 1].blame_for_staying_open();
        }
        for position in (position..=position + inside).rev() {
            let frame = thread.frames.remove(position);
            let has_panicked = thread::panicking() && !frame.was_panicking;
            if let Some(spot) = frame.spot.filter(|_| !frame.is_visit) {
                thread.close(spot, has_panicked.then_some("panic"));
            }
        }
        thread.take_slow()
    });
    slow.into_iter().flatten().for_each(SlowFlow::commit);
}

/// Gives end labels to a guard's block, or to the innermost.
pub(crate) fn label(ticket: Option<Ticket>, labels: &dyn Labels) {
    with(|thread| {
        let frame = match ticket {
            Some(ticket) => thread.frames.iter().rfind(|frame| frame.ticket == ticket)?,
            None => thread.frames.last().filter(|frame| frame.ignored == 0)?,
        };
        let (run, index) = frame.spot.as_ref()?;
        run.lock()?.tree.label(*index, labels);
        Some(())
    });
}

impl Frame {
    #[cold]
    fn blame_for_staying_open(&self) {
        if let Some((run, index)) = &self.spot
            && let Some(mut state) = run.lock()
            && let Some(site) = state.tree[*index].site
        {
            state.tree.blame(site, Cause::Order);
        }
    }

    /// Gives up the run that this frame began, if that is open and `is_leaked`.
    fn abandon(&self, is_leaked: impl FnOnce(&Tree) -> bool) -> Option<()> {
        let (run, _) = self.spot.as_ref().filter(|(_, index)| *index == ROOT && !self.is_visit)?;
        let mut state = run.lock().filter(|state| is_leaked(&state.tree))?;
        let (_, generation) = state.began.take()?;
        ledger::note(state.tree[ROOT].site?, Cause::Leak, generation);
        Some(())
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.frames.iter().for_each(|frame| _ = frame.abandon(|_| true));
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
        if let Some(parent) = self.frames.last() {
            if parent.ignored > 0 {
                return Begun::PastLimits;
            }
            if let Some((run, parent)) = &parent.spot
                && let Some(mut state) = run.lock()
            {
                let Some(index) = state.tree.open(*parent, site, path, labels) else {
                    return Begun::PastLimits;
                };
                state.tree.start(index, jfr_core::ticks());
                return Begun::Block((run.clone(), index));
            }
        }
        if kind == Kind::Block {
            return Begun::Nothing;
        }
        let run = self.spare_runs.pop().unwrap_or_default();
        let mut state = run.0.lock().unwrap_or_else(PoisonError::into_inner);
        let generation = super::generation();
        state.tree.reset(site, labels);
        let start = Start::now();
        state.tree.start(ROOT, start.ticks());
        state.began = Some((start, generation));
        drop(state);
        Begun::Block((run, ROOT))
    }

    #[inline(always)]
    pub(super) fn push(&mut self, spot: Option<Spot>, call: &CallSite, is_visit: bool) -> Ticket {
        self.tickets += 2;
        let ticket = Ticket(NonZeroU64::MIN.saturating_add(self.tickets - 1));
        let (anchor, was_panicking) = (call.anchor(), thread::panicking());
        self.frames.push(Frame { spot, ticket, anchor, is_visit, was_panicking, ignored: 0 });
        ticket
    }

    #[inline(always)]
    pub(super) fn close(&mut self, (run, index): Spot, label: Option<&str>) {
        let now = jfr_core::ticks();
        let Some(mut state) = run.lock() else { return };
        label.inspect(|label| state.tree.label(index, label));
        state.tree.close(index, now);
        if index == ROOT {
            self.finish(&mut state, now);
            drop(state);
            if self.spare_runs.len() < SPARE_RUNS && Arc::strong_count(&run) == 1 {
                self.spare_runs.push(run);
            }
        }
    }

    #[inline(never)]
    fn finish(&mut self, state: &mut RunState, now: i64) {
        let Some((start, generation)) = state.began.take() else { return };
        if let Some((variant, list)) = self.outbox.add(&state.tree, generation) {
            self.slow.extend(SlowFlow::of(start.until(now), variant, &state.tree, list));
        }
    }

    #[inline(always)]
    pub(super) fn take_slow(&mut self) -> Option<Vec<SlowFlow>> {
        (!self.slow.is_empty()).then(|| std::mem::take(&mut self.slow))
    }

    /// A flow that begins at the site and the depth of the stack where the open one did is no
    /// recursion: that one's guard has been leaked, and would swallow all flows from now on. But one
    /// helper may begin both a flow and the flows inside it, so other labels alone prove nothing.
    #[inline]
    fn abandon_leaked(&mut self, site: Site, labels: &dyn Labels, anchor: Anchor) {
        let first =
            self.frames.iter().rposition(|frame| frame.is_visit).map_or(0, |visit| visit + 1);
        let is_leaked = |tree: &Tree| {
            let is_full = tree.overflow.is_some_and(|(_, cause)| cause != Cause::Order);
            tree[ROOT].site == Some(site)
                && (is_full || tree[ROOT].labels.bytes() == KeptLabels::new(labels).bytes())
        };
        let frame = self.frames.get(first).filter(|frame| frame.anchor == anchor);
        if frame.and_then(|frame| frame.abandon(is_leaked)).is_some() {
            self.frames.truncate(first);
        }
    }
}
