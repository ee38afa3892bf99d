//! Runs code at a thread's exit, through the destructor of a `pthread` key. Registering the
//! destructor of a Rust thread-local would allocate.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::thread::{self, ThreadState};

const NOT_CREATED: u32 = u32::MAX;
const DELETED: u32 = u32::MAX - 1;

static KEY: AtomicU32 = AtomicU32::new(NOT_CREATED);

/// glibc allocates for the values of all keys but the first 32, so ours is created before the
/// program can create its own.
#[used]
// SAFETY: the section holds pointers to functions that the loader calls, and this is one.
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = create_key;

/// A library that is unloaded must leave neither a key nor a destructor behind.
#[used]
// SAFETY: as for `ON_LOAD`.
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = delete_key;

/// Has [`ThreadState::exit`] called when this thread exits. Returns whether that was arranged.
pub(in crate::thread) fn watch_exit() -> bool {
    create_key();
    let key = KEY.load(Acquire);
    // SAFETY: the key is ours, and nothing reads through its value.
    key < DELETED && unsafe { libc::pthread_setspecific(key, ptr::from_ref(&KEY).cast()) } == 0
}

extern "C" fn create_key() {
    extern "C" fn destructor(_: *mut c_void) {
        thread::with(ThreadState::exit);
    }

    let mut key = 0;
    // SAFETY: the pointer is valid for a write. A key that loses the race has never been used.
    unsafe {
        if KEY.load(Acquire) == NOT_CREATED
            && libc::pthread_key_create(&raw mut key, Some(destructor)) == 0
            && KEY.compare_exchange(NOT_CREATED, key, AcqRel, Acquire).is_err()
        {
            libc::pthread_key_delete(key);
        }
    }
}

extern "C" fn delete_key() {
    let key = KEY.swap(DELETED, AcqRel);
    if key < DELETED {
        // SAFETY: the key is ours.
        unsafe { libc::pthread_key_delete(key) };
    }
}
