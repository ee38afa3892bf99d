//! Linux, macOS and the other Unix systems.

#![allow(unsafe_code)]

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};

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

/// Has these called around each `fork`.
pub(crate) fn at_fork(
    before: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: extern "C" fn(),
) {
    // SAFETY: they are safe functions, and C's runtime forgets them before it unloads our code.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

pub(crate) type RawDescriptor = RawFd;

/// An open file or socket.
pub trait Descriptor {
    /// Its number.
    fn raw(&self) -> RawDescriptor;
}

impl<T: AsRawFd> Descriptor for T {
    fn raw(&self) -> RawDescriptor {
        self.as_raw_fd()
    }
}

/// Closes descriptors of ours, but keeps their numbers taken, since their owners may live on.
pub(crate) fn replace_by_null(descriptors: &[RawDescriptor]) {
    let Some(Ok(null)) = (!descriptors.is_empty()).then(|| File::open("/dev/null")) else { return };
    // One that the program has closed behind our back may have become `null`.
    for &descriptor in descriptors.iter().filter(|&&descriptor| descriptor != null.as_raw_fd()) {
        // SAFETY: neither call takes a pointer, and the descriptor stays open for its owner.
        unsafe {
            libc::dup2(null.as_raw_fd(), descriptor);
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}

/// How many seconds local time is ahead of UTC, this many seconds after the Unix epoch.
pub(crate) fn utc_offset_at(second: i64) -> Option<i32> {
    // The C library has a lock for the time zone.
    let (_pass, mut local) = (crate::fork::gate::Pass::new(), MaybeUninit::uninit());
    // SAFETY: both pointers are valid. The result is null, or points to `local`, filled in.
    let local = unsafe { libc::localtime_r(&(second as _), local.as_mut_ptr()).as_ref() };
    local.map(|local| local.tm_gmtoff as i32)
}

pub(crate) fn user_id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}
