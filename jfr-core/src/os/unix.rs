//! Linux, macOS and the other Unix systems.

#![allow(unsafe_code)]

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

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

/// How many seconds local time is ahead of UTC, this many seconds after the Unix epoch.
pub(crate) fn utc_offset_at(second: i64) -> Option<i32> {
    let mut local = MaybeUninit::uninit();
    // SAFETY: both pointers are valid. The result is null, or points to `local`, filled in.
    let local = unsafe { libc::localtime_r(&(second as _), local.as_mut_ptr()).as_ref() };
    local.map(|local| local.tm_gmtoff as i32)
}

/// Creates a file that only its owner can open. Fails if anything has that name.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

/// Creates a folder that only its owner can enter. Fails if anything has that name.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}
