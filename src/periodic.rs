//! Hooks that commit events each period.
//!
//! The closures are built here, and not in the trait, where they would capture the event type's
//! lifetimes and not be `'static`.

use std::sync::Arc;

use crate::runtime::{HookId, TypeSlot};

/// Keeps a hook from [`Event::periodic`](crate::Event::periodic) running. Dropping it removes the
/// hook.
#[must_use = "dropping it removes the hook; keep it, or call `detach`"]
#[derive(Debug)]
pub struct PeriodicHook(Option<HookId>);

impl PeriodicHook {
    /// Leaves the hook in place for the rest of the program.
    pub fn detach(mut self) {
        self.0 = None;
    }
}

impl Drop for PeriodicHook {
    fn drop(&mut self) {
        if let Some(id) = &self.0 {
            id.remove();
        }
    }
}

pub(crate) fn add(
    slot: &'static TypeSlot,
    mut hook: impl FnMut() + Send + 'static,
) -> PeriodicHook {
    PeriodicHook(Some(slot.add_hook(Box::new(move || {
        hook();
        true
    }))))
}

pub(crate) fn add_weak<T: Send + Sync + ?Sized + 'static>(
    slot: &'static TypeSlot,
    subject: &Arc<T>,
    mut hook: impl FnMut(&T) + Send + 'static,
) {
    let subject = Arc::downgrade(subject);
    // A hook that returns `false` is removed.
    slot.add_hook(Box::new(move || {
        let Some(subject) = subject.upgrade() else { return false };
        hook(&subject);
        true
    }));
}
