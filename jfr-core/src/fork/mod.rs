//! What happens around `fork`.
//!
//! The child has the memory of its parent, but only the thread that forked. So a fork waits at the
//! [`gate`] until no thread is in one of our locks. The child then lets go of all that is its
//! parent's, and whatever is [`PerProcess`] starts afresh. It is as if it had never recorded, except
//! that it keeps its types, hooks and configuration.

mod descriptor;
pub(crate) mod gate;
mod per_process;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

pub use self::descriptor::Uninherited;
pub use self::gate::{spawn, without_forks};
pub use self::per_process::PerProcess;
use crate::shared::Shared;
use crate::{buffer, features, hooks, os, recording, registry, subscription};

static GENERATION: AtomicU32 = AtomicU32::new(0);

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

#[inline]
fn watch() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Relaxed) && !IS_WATCHING.swap(true, Relaxed) {
        os::at_fork(gate::close, gate::open_in_parent, in_child);
    }
}

extern "C" fn in_child() {
    let is_consistent = gate::open_in_child();
    Shared::get().inspect(|shared| shared.let_go());
    GENERATION.fetch_add(1, Relaxed);
    buffer::set_blocking(false);
    buffer::forget_block();
    buffer::loss::forget_total();
    // Else a lock is taken for good. That needs a fork from inside an allocator or a signal handler.
    if is_consistent {
        descriptor::close_all();
        registry::forked();
        hooks::forked();
        recording::forked();
        subscription::forked();
        features::all().iter().for_each(|feature| feature.forked());
        features::configured();
    }
}
