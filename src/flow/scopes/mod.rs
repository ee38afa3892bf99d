//! Gives each run of a flow a scope that no other run has, whether the profiler is on or off.
//!
//! The first run in a scope takes that scope, so a request with a span and a flow has one id. Any
//! later run opens a new scope, so the requests of one connection have an id each. A flow that is a
//! block of another is no run, and stays in the scope that it finds.

mod inner_flows;
mod taken;

use jfr_core::Context;

pub(super) use self::inner_flows::InnerFlows;
use crate::Scope;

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
