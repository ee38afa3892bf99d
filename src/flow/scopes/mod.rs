//! Gives each run of a flow a scope that no other run has, whether the profiler is on or off.
//!
//! The first run in a scope takes that scope, so a request with a span and a flow has one id. Any
//! later run opens a new scope, so the requests of one connection have an id each. A flow that is a
//! block of another is no run, and stays in the scope that it finds.

mod taken;

use std::cell::Cell;

use jfr_core::Context;

use super::profiler::MOST_INNER_FLOWS;
use crate::Scope;

thread_local! {
    static ROOM: Cell<Room> = const { Cell::new(Room(0)) };
}

/// The scope for a run that begins now on this thread.
#[inline]
pub(super) fn for_new_run() -> Scope {
    let current = Context::current();
    if current.has_scope() && taken::take(current.scope_id()) {
        return Scope(current);
    }
    let scope = Scope::new();
    taken::take(scope.id());
    scope
}

/// How many more flows the run that a thread is in takes as its blocks. Outside a run that is 0.
///
/// While the profiler is off, this is all that tells an inner flow from a new run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room(u32);

impl Room {
    pub(super) const OF_NEW_RUN: Self = Self(MOST_INNER_FLOWS);

    #[inline]
    pub(super) fn current() -> Self {
        ROOM.get()
    }

    /// Makes it this thread's room, and returns the previous one.
    #[inline]
    pub(super) fn install(self) -> Self {
        ROOM.replace(self)
    }

    /// Uses this thread's room for one flow. Returns whether there was any.
    #[inline]
    pub(super) fn take_one() -> bool {
        let Self(left) = ROOM.get();
        ROOM.set(Self(left.saturating_sub(1)));
        left > 0
    }
}
