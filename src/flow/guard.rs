//! Flows and blocks in code that does not await.

use std::marker::PhantomData;
use std::panic::Location;

use super::profiler::{self, Ticket};
use super::{Kind, Labels, Site};
use crate::runtime::{CallSite, Context};

/// Begins a flow, which ends when the result is dropped. Inside a flow, it begins a block of that.
///
/// It also opens a [`Scope`](crate::Scope), unless it is in one.
#[track_caller]
#[inline(always)]
pub fn begin(labels: impl Labels) -> Flow {
    flow_at(&labels, Location::caller())
}

/// The same at a given site.
#[inline(always)]
pub fn flow_at(labels: &dyn Labels, site: Site) -> Flow {
    let outer = Context::current();
    let scope = (!outer.has_scope()).then(|| (Context::with_new_scope(), outer));
    scope.inspect(|(own, _)| own.restore());
    Flow { block: Block::begin(Kind::Flow, labels, site), scope }
}

/// Begins a block, which ends when the result is dropped. Outside a flow, it does nothing.
#[track_caller]
#[inline(always)]
pub fn block(labels: impl Labels) -> Block {
    block_at(&labels, Location::caller())
}

/// The same at a given site.
#[inline(always)]
pub fn block_at(labels: &dyn Labels, site: Site) -> Block {
    Block::begin(Kind::Block, labels, site)
}

/// Gives end labels to the innermost open block or flow, sync or async. It stays open.
#[inline]
pub fn end_label(labels: impl Labels) {
    if profiler::is_on() {
        profiler::label(None, &labels);
    }
}

/// An open flow, from [`begin`].
///
/// It is not `Send`, and must not be held across an `await`: see [`FlowExt`](super::FlowExt).
#[must_use = "dropping it ends the flow at once; bind it to a name such as `_flow`"]
#[derive(Debug)]
pub struct Flow {
    block: Block,
    /// The scope that it has opened, and what the thread was in before.
    scope: Option<(Context, Context)>,
}

impl Flow {
    /// Ends it with these end labels, which make it another flow than one without them.
    #[inline]
    pub fn end_with(self, labels: impl Labels) {
        self.block.label(&labels);
    }
}

impl Drop for Flow {
    #[inline]
    fn drop(&mut self) {
        self.block.end();
        // If it is dropped out of order, the thread is in a scope that is not ours to leave.
        let is_current = |(own, _): &(Context, _)| own.has_scope_of(Context::current());
        self.scope.filter(is_current).inspect(|(_, outer)| outer.restore());
    }
}

/// An open block, from [`block`]. Ending it also ends the guards inside it that are still open.
///
/// It is not `Send`, and must not be held across an `await`: see [`FlowExt`](super::FlowExt).
#[must_use = "dropping it ends the block at once; bind it to a name such as `_block`"]
#[derive(Debug)]
pub struct Block {
    ticket: Option<Ticket>,
    not_send: PhantomData<*const ()>,
}

impl Block {
    // Whatever leads to `CallSite::here` is always inlined, so that it sees the user's frame.
    #[inline(always)]
    fn begin(kind: Kind, labels: &dyn Labels, site: Site) -> Self {
        let ticket = if profiler::is_on() {
            profiler::begin(kind, site, labels, &CallSite::here())
        } else {
            None
        };
        Self { ticket, not_send: PhantomData }
    }

    /// Ends it with these end labels, which make it another block than one without them.
    #[inline]
    pub fn end_with(self, labels: impl Labels) {
        self.label(&labels);
    }

    #[inline(always)]
    fn label(&self, labels: &dyn Labels) {
        if self.ticket.is_some() {
            profiler::label(self.ticket, labels);
        }
    }

    #[inline(always)]
    fn end(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            profiler::end(ticket);
        }
    }
}

impl Drop for Block {
    #[inline(always)]
    fn drop(&mut self) {
        self.end();
    }
}
