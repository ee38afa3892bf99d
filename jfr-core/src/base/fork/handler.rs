//! The list of what the layers above do in a child of `fork`.

use std::ptr;

use super::SetOnce;

/// The handlers, in the order in which they were registered. There is at most one for each layer.
static HANDLERS: [SetOnce<&'static ForkHandler>; 8] = [const { SetOnce::new() }; 8];

/// How a layer lets go of its parent's state in a child of `fork`. It must not start a thread.
pub(crate) struct ForkHandler {
    /// Runs first, while each [`PerProcess`](super::PerProcess) still has the parent's value. It must
    /// take no lock.
    pub(crate) without_locks: fn(),
    /// Runs afterwards, and may take locks. It is skipped if one of our locks may have been held at
    /// the fork: because the forking thread held it, or because the fork gave up waiting for it.
    pub(crate) with_locks: fn(),
}

impl ForkHandler {
    /// Has this handler run in every later child, after those that are registered already. A second
    /// call changes nothing.
    pub(crate) fn register(&'static self) {
        for slot in &HANDLERS {
            if ptr::eq(*slot.get_or_init(|| self), self) {
                return;
            }
        }
        unreachable!("there are more fork handlers than layers");
    }

    pub(super) fn all() -> impl Iterator<Item = &'static Self> {
        HANDLERS.iter().map_while(|slot| slot.get().copied())
    }
}
