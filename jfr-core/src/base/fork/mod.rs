//! What happens around `fork`.
//!
//! The child has the memory of its parent, but only the thread that forked. A lock that another
//! thread held would stay taken for good, so a fork waits at the [`gate`] until no thread holds one of
//! our locks. In the child, each layer's [`ForkHandler`] lets go of the parent's state, and every
//! [`PerProcess`] static is empty again. The child keeps its types, hooks and configuration, and is
//! otherwise like a process that has never recorded.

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

/// How many forks lie between this process and the first one that used the recorder.
static GENERATION: AtomicU32 = AtomicU32::new(0);
static IS_WATCHING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is between the handler before a fork and the one after it.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
    /// Registering the handlers may allocate, and an allocator may come back here.
    static HAS_REGISTERED: Cell<bool> = const { Cell::new(false) };
}

/// Tells a process from those that it was forked from. A process id cannot, since a child in a new
/// namespace may have the same id as its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The process that is running this code.
    pub fn current() -> Self {
        watch();
        Self(GENERATION.load(Relaxed))
    }

    /// Whether this is the running process, and not one that it was forked from.
    #[inline(always)]
    pub fn is_current(self) -> bool {
        self.0 == GENERATION.load(Relaxed)
    }
}

/// Registers our handlers with `pthread_atfork`, unless that has been done.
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
