//! Flows and blocks that follow a future, whichever threads poll it.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::profiler::{self, KeptLabels, Open, Visit};
use super::{Handle, Kind, Labels, Site};
use crate::Scope;
use crate::runtime::CallSite;
use crate::scope::Entered;

/// Marks a future as a flow or a block, which lasts from its first poll to its end.
///
/// A panic in it adds the end label `panic`, and dropping it unfinished `cancelled`. One that is
/// never polled is nothing. The labels are copied, so the result does not borrow them.
pub trait FlowExt: Future + Sized {
    /// Makes it a flow, or inside a flow a block of that. It also opens a [`Scope`], unless it is in
    /// one.
    #[track_caller]
    #[inline(always)]
    fn in_flow(self, labels: impl Labels) -> InFlow<Self> {
        marked(self, true, &labels, Location::caller())
    }

    /// Makes it a block of the flow in which it is first polled, if there is one.
    #[track_caller]
    #[inline(always)]
    fn in_block(self, labels: impl Labels) -> InFlow<Self> {
        marked(self, false, &labels, Location::caller())
    }
}

impl<F: Future> FlowExt for F {}

/// Marks a future at a given site.
#[inline(always)]
pub fn marked<F>(future: F, is_flow: bool, labels: &dyn Labels, site: Site) -> InFlow<F> {
    let kind = if is_flow { Kind::Flow } else { Kind::Block };
    InFlow::at(future, Stage::Unpolled(kind, site, KeptLabels::new(labels)))
}

pin_project_lite::pin_project! {
    /// A future in a flow, made by [`FlowExt`] or [`Handle::wrap`].
    #[derive(Debug)]
    #[must_use = "a future does nothing unless it is awaited"]
    pub struct InFlow<F> {
        // In this order: the future is dropped inside its block, and that ends inside its scope.
        #[pin]
        future: F,
        dropping_visit: Option<Visit>,
        stage: Stage,
        dropping_scope: Option<Entered>,
    }

    impl<F> PinnedDrop for InFlow<F> {
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            (*this.dropping_scope, *this.dropping_visit) = this.stage.enter(&CallSite::here());
        }
    }
}

#[derive(Debug)]
enum Stage {
    Unpolled(Kind, Site, KeptLabels),
    /// Without a block if the profiler has no use for it, and with a scope if it is a flow.
    Running(Option<Open>, Option<Scope>),
    Carried(Handle),
}

impl<F> InFlow<F> {
    pub(super) fn carried(future: F, handle: Handle) -> Self {
        Self::at(future, Stage::Carried(handle))
    }

    #[inline(always)]
    fn at(future: F, stage: Stage) -> Self {
        Self { future, dropping_visit: None, stage, dropping_scope: None }
    }
}

impl Stage {
    #[inline(always)]
    fn begin(&mut self) {
        match self {
            Self::Unpolled(Kind::Block, ..) if !profiler::is_on() => {
                *self = Self::Running(None, None);
            }
            Self::Unpolled(..) => self.open(),
            Self::Running(..) | Self::Carried(_) => {}
        }
    }

    fn open(&mut self) {
        let Self::Unpolled(kind, site, labels) = self else { return };
        let own_scope =
            || Some(Scope::current()).filter(|it| it.id() != 0).unwrap_or_else(Scope::new);
        let scope = (*kind == Kind::Flow).then(own_scope);
        let open = || {
            let _entered = scope.map(Entered::new);
            profiler::open(*kind, site, labels)
        };
        *self = Self::Running(profiler::is_on().then(open).flatten(), scope);
    }

    /// Puts the thread where the future belongs, until the results are dropped.
    #[inline(always)]
    fn enter(&self, site: &CallSite) -> (Option<Entered>, Option<Visit>) {
        match self {
            Self::Unpolled(..) => (None, None),
            Self::Running(open, scope) => {
                // Even without a block: its blocks are not those of whoever polls it now.
                let visit = || Visit::to_block(open.as_ref(), site);
                (scope.map(Entered::new), profiler::is_on().then(visit))
            }
            Self::Carried(Handle { place, scope }) => {
                let visit = || Visit::to_place(place.as_ref(), site);
                (Some(Entered::new(*scope)), profiler::is_on().then(visit))
            }
        }
    }

    #[inline]
    fn end(&mut self, label: Option<&str>) {
        if let Self::Running(open, _) = self
            && let Some(open) = open.take()
        {
            open.end(label);
        }
    }
}

/// Ends the block if a poll unwinds.
struct Polling<'a>(&'a mut Stage);

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        self.0.end(Some("panic"));
    }
}

impl<F: Future> Future for InFlow<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.stage.begin();
        let polling = Polling(this.stage);
        let (_scope, visit) = polling.0.enter(&CallSite::here());
        let polled = {
            let _visit = visit;
            this.future.poll(context)
        };
        std::mem::forget(polling);
        if polled.is_ready() {
            this.stage.end(None);
        }
        polled
    }
}
