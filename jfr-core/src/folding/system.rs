//! What folding has to know of this process.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

pub(super) fn user_id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// The limit on the size of a file.
pub(super) fn largest_file() -> u64 {
    let mut limit = MaybeUninit::uninit();
    // SAFETY: the pointer is valid for a write, and is read only once the call has filled it in.
    let limit = unsafe {
        (libc::getrlimit(libc::RLIMIT_FSIZE, limit.as_mut_ptr()) == 0).then(|| limit.assume_init())
    };
    limit.map_or(u64::MAX, |it| it.rlim_cur as _)
}
