//! Blocks that are not tied to a thread: those of futures, and the places that handles refer to.

use std::sync::Arc;

use jfr_core::{CallPath, CallSite};

use super::KeptLabels;
use super::run::{Runs, Spot};
use super::slow::SlowFlow;
use super::thread::{self, Begun, Ticket};
use crate::flow::{Kind, Site};

/// Where blocks can begin: under a block of a run or, without one, where all marks are ignored.
#[derive(Debug)]
struct Location(Option<Spot>);

/// A block that is kept in its tree for as long as a handle refers to it.
#[derive(Debug)]
struct Held(Location);

impl Drop for Held {
    fn drop(&mut self) {
        let Some(Spot { shared: Some(run), index }) = &self.0.0 else { return };
        let release = || run.lock().into_iter().for_each(|mut state| state.tree.release(*index));
        // With the thread borrowed, an allocator's marks do not ask for the same lock.
        let released = thread::with(|_| {
            release();
            Some(())
        });
        released.unwrap_or_else(release);
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Place(Arc<Held>);

/// The innermost open block on this thread.
pub(crate) fn current() -> Option<Place> {
    let spot = thread::with(|thread| {
        let frame = thread.frames.last()?;
        if frame.ignored > 0 {
            return Some(None);
        }
        let spot = frame.spot.clone()?;
        thread.runs.with(&spot, |run| run.tree.hold(spot.index))?;
        Some(Some(thread.share(spot)))
    });
    spot.map(|spot| Place(Arc::new(Held(Location(spot)))))
}

/// The block of a future. Dropping it ends it as cancelled.
#[derive(Debug)]
pub(crate) struct Open(Location);

pub(crate) fn open(kind: Kind, site: Site, labels: &KeptLabels) -> Option<Open> {
    thread::with(|thread| match thread.open(kind, site, CallPath::EMPTY, labels) {
        Begun::Block(spot) => Some(Open(Location(Some(thread.share(spot))))),
        Begun::PastLimits => Some(Open(Location(None))),
        Begun::Nothing => None,
    })
}

impl Open {
    pub(crate) fn end(mut self, label: Option<&str>) {
        self.close(label);
    }

    fn close(&mut self, label: Option<&str>) {
        let Some(spot) = self.0.0.take() else { return };
        let close = |runs: &mut Runs| {
            runs.close(&spot, label);
            runs.take_slow()
        };
        let slow = thread::with(|thread| Some(close(&mut thread.runs)));
        // A runtime may drop its tasks while the thread ends.
        if let Some(slow) = slow.unwrap_or_else(|| close(&mut Runs::default())) {
            slow.into_iter().for_each(SlowFlow::commit);
        }
    }
}

impl Drop for Open {
    #[inline]
    fn drop(&mut self) {
        if self.0.0.is_some() {
            self.close(Some("cancelled"));
        }
    }
}

/// Keeps the thread at a block, or outside any flow, until it is dropped on the same thread.
#[derive(Debug)]
pub(crate) struct Visit(Option<Ticket>);

impl Visit {
    #[inline]
    pub(crate) fn to_block(open: Option<&Open>, call: &CallSite) -> Self {
        Self::new(open.map(|open| &open.0), call)
    }

    #[inline]
    pub(crate) fn to_place(place: Option<&Place>, call: &CallSite) -> Self {
        Self::new(place.map(|place| &place.0.0), call)
    }

    fn new(location: Option<&Location>, call: &CallSite) -> Self {
        Self(thread::with(|thread| {
            let ticket = thread.push(|| location.and_then(|it| it.0.clone()), call, true);
            thread.frames.last_mut()?.ignored = location.is_some_and(|it| it.0.is_none()).into();
            Some(ticket)
        }))
    }
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        self.0.into_iter().for_each(thread::end);
    }
}
