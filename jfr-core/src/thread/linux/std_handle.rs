//! Tells whether `std::thread::current` would allocate, and names the threads on which it would.
//!
//! A thread that `std::thread` has started has a handle from the beginning. For any other, the first
//! call makes one. The standard library does not say which is the case. But with each handle it sets
//! a key of the C library to 1, so that it can drop the handle at the thread's exit.

#![allow(unsafe_code)]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const UNKNOWN: u32 = u32::MAX;

/// `PTHREAD_KEYS_MAX`, or for a C library other than glibc the least that POSIX allows.
const KEYS: u32 = if cfg!(target_env = "gnu") { 1024 } else { 128 };

static STD_KEY: AtomicU32 = AtomicU32::new(UNKNOWN);

/// Looks for the standard library's key, on a thread that has a handle.
pub(super) fn find_std_key() {
    if let Some(key) = (0..KEYS).find(|&key| is_one(key)) {
        STD_KEY.store(key, Relaxed);
    }
}

/// Whether `std::thread::current` only has to clone this thread's handle. `true` if that is not known.
pub(crate) fn has_std_handle() -> bool {
    let key = STD_KEY.load(Relaxed);
    key == UNKNOWN || is_one(key)
}

fn is_one(key: u32) -> bool {
    // SAFETY: the key is within the C library's table, in which one that is not in use has no value.
    unsafe { libc::pthread_getspecific(key) }.addr() == 1
}

/// The kernel's name for this thread.
pub(crate) fn system_name(buffer: &mut [u8; 16]) -> &str {
    // The kernel names the first thread after the program.
    if crate::base::os::thread_id() == u64::from(std::process::id()) {
        return "main";
    }
    // SAFETY: the call writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, buffer.as_mut_ptr()) };
    let name = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    // The kernel may have cut the name inside a character.
    name.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}
