//! The spans that this thread is in. Unlike scopes, they may be left in any order.

use std::cell::RefCell;

use jfr_core::Context;
use tracing_core::span::Id;

use crate::Scope;

thread_local! {
    static VISITS: RefCell<Vec<Visit>> = const { RefCell::new(Vec::new()) };
}

struct Visit {
    span: Id,
    scope: Scope,
    /// What the thread goes back to.
    outer: Context,
    /// In ticks, if the visit counts as busy time.
    since: Option<i64>,
}

/// Does nothing while the thread exits, or if the allocator has brought it here again.
fn with_visits<T>(action: impl FnOnce(&mut Vec<Visit>) -> T) -> Option<T> {
    VISITS.try_with(|visits| Some(action(&mut *visits.try_borrow_mut().ok()?))).ok()?
}

/// Puts the thread in the span's scope.
pub(super) fn push(span: &Id, scope: Scope, is_timed: bool) {
    with_visits(|visits| {
        let is_timed = is_timed && visits.iter().all(|visit| visit.span != *span);
        let since = is_timed.then(jfr_core::ticks);
        visits.push(Visit { span: span.clone(), scope, outer: scope.0.enter(), since });
    });
}

/// Ends the last visit of the span, and gives its ticks if it was timed.
pub(super) fn pop(span: &Id) -> Option<i64> {
    with_visits(|visits| {
        let index = visits.iter().rposition(|visit| visit.span == *span)?;
        let visit = visits.remove(index);
        match visits.get_mut(index) {
            Some(next) if Scope(next.outer) == visit.scope => next.outer = visit.outer,
            None if Scope::current() == visit.scope => visit.outer.restore(),
            // A `Scope::run` has begun or ended since, and it knows best where the thread belongs.
            _ => {}
        }
        visit.since.map(|since| (jfr_core::ticks() - since).max(0))
    })?
}
