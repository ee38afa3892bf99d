//! Linux, macOS and the other Unix systems.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// The id under which the system's tools show this thread.
pub(crate) fn thread_id() -> u64 {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    // SAFETY: the call takes no arguments and cannot fail.
    let id = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    #[cfg(target_vendor = "apple")]
    let id = {
        let mut id = 0;
        // SAFETY: 0 stands for this thread, and `id` is valid for a write.
        unsafe { libc::pthread_threadid_np(0, &raw mut id) };
        id
    };
    #[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
    // SAFETY: the call takes no arguments and cannot fail.
    let id = unsafe { libc::pthread_self() } as u64;
    id
}

/// Has `handler` called when `main` returns or the program calls `exit`.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and C's runtime calls it before it unloads our code.
    unsafe { libc::atexit(handler) };
}

/// Has these handlers called around each `fork`.
pub(crate) fn at_fork(
    before: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: extern "C" fn(),
) {
    // SAFETY: they are safe functions, and C's runtime forgets them before it unloads our code.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// How many seconds local time is ahead of UTC, this many seconds after the Unix epoch.
pub(crate) fn utc_offset_at(second: i64) -> Option<i32> {
    // The C library has a lock for the time zone, which a child of `fork` must not find taken.
    let _no_forks = crate::base::fork::gate::ForkBlocker::new();
    let mut local = MaybeUninit::uninit();
    // SAFETY: both pointers are valid. The result is null, or points to `local`, filled in.
    let local = unsafe { libc::localtime_r(&(second as _), local.as_mut_ptr()).as_ref() };
    local.map(|local| local.tm_gmtoff as i32)
}

pub(crate) fn is_root() -> bool {
    user_id() == 0
}

pub(crate) fn user_id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}
