//! What a commit needs to know of its own thread.
//!
//! A thread's first commit may be in a signal handler that has interrupted `malloc`. But the usual
//! ways to a thread's name, to the bounds of its stack, and to a call at its exit all allocate. On
//! Linux the ways here take no lock, allocate nothing and open no file.

pub(crate) mod scratch;
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
mod system;

use std::cell::Cell;

pub(crate) use self::system::*;

/// Something that a thread gives back when it exits.
#[derive(Clone, Copy)]
pub(crate) enum Possession {
    Block,
    ScratchBuffers,
}

type Release = Cell<Option<fn()>>;

thread_local! {
    /// For each [`Possession`], how to give it back.
    static RELEASES: [Release; 2] = const { [const { Cell::new(None) }; 2] };
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Has `release` called when this thread exits. Returns `false` if it is too late for that, so that
/// the thread must not keep the possession.
#[inline]
pub(crate) fn release_at_exit(possession: Possession, release: fn()) -> bool {
    RELEASES.with(|releases| {
        let registered = &releases[possession as usize];
        if registered.get().is_none() && !IS_EXITING.get() && system::watch_exit() {
            registered.set(Some(release));
        }
        registered.get().is_some()
    })
}

fn on_exit() {
    IS_EXITING.set(true);
    RELEASES.with(|releases| {
        for release in releases.iter().filter_map(Cell::take) {
            release();
        }
    });
}
