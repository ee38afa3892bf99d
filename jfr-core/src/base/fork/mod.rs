//! What happens around `fork`.
//!
//! The child has the memory of its parent, but only the thread that forked. So a fork waits at the
//! [`gate`] until no thread is in one of our locks. In the child, each layer's [`ForkHandler`]
//! lets go of what is its parent's, and whatever is [`PerProcess`] starts afresh. It is as if it had never recorded, except
//! that it keeps its types, hooks and configuration.

pub(crate) mod gate;
mod handler;
mod per_process;
mod set_once;

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

pub use self::gate::without_forks;
pub(crate) use self::handler::ForkHandler;
pub use self::per_process::PerProcess;
pub use self::set_once::{Lazy, SetOnce};
use crate::base::{descriptors, os};

static GENERATION: AtomicU32 = AtomicU32::new(0);
static IS_WATCHING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is between the handler before a fork and the one after it.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
    /// Registering the handlers may allocate, and an allocator may come back here.
    static HAS_REGISTERED: Cell<bool> = const { Cell::new(false) };
}

/// Tells a process from those that it was forked from, which a process id may not: each has its own
/// in a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// This one.
    pub fn current() -> Self {
        watch();
        Self(GENERATION.load(Relaxed))
    }

    /// Whether it is this one.
    #[inline(always)]
    pub fn is_current(self) -> bool {
        self.0 == GENERATION.load(Relaxed)
    }
}

/// Returns only once forks call our handlers.
///
/// Threads that race here each register the handlers, since none may go on without them, and a child
/// could wait for ever for another's call. So the handlers act only once for each fork.
#[inline]
fn watch() {
    if !IS_WATCHING.load(Acquire) && !HAS_REGISTERED.replace(true) {
        os::at_fork(before_fork, in_parent, in_child);
        IS_WATCHING.store(true, Release);
    }
}

extern "C" fn before_fork() {
    if !IS_FORKING.replace(true) {
        gate::close();
    }
}

extern "C" fn in_parent() {
    if IS_FORKING.replace(false) {
        gate::open_in_parent();
    }
}

extern "C" fn in_child() {
    if !IS_FORKING.replace(false) {
        return;
    }
    let are_locks_free = gate::open_in_child();
    for handler in ForkHandler::all() {
        (handler.without_locks)();
    }
    GENERATION.fetch_add(1, Relaxed);
    if are_locks_free {
        descriptors::close_inherited();
        for handler in ForkHandler::all() {
            (handler.with_locks)();
        }
    }
}
