//! Gives a thread a table of descriptors of its own, which the threads that it starts share.

#![allow(unsafe_code)]

use std::io;

/// Whether [`make_private`] can work on this platform.
pub(super) const MAY_BE_PRIVATE: bool = cfg!(target_os = "linux");

/// Leaves the program's table for an empty one. That needs Linux 5.9, and a sandbox may forbid it.
/// After an error, the thread must not be used.
#[cfg(target_os = "linux")]
pub(super) fn make_private() -> io::Result<()> {
    use std::fs::File;
    use std::os::unix::fs::OpenOptionsExt;

    block_signals();
    // SAFETY: the descriptors are closed only in this thread's new copy of the table, and this
    // thread owns none.
    let status =
        unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
    if status != 0 {
        return Err(io::Error::last_os_error());
    }
    // No file of ours may get the number of a standard stream, or a message of the allocator would
    // land in it. The program's own streams will not do: a daemon's old pipes would stay open. A
    // bare path takes no writes, and unlike `/dev/null` the root exists in every sandbox.
    for _standard_stream in 0..3 {
        std::mem::forget(File::options().read(true).custom_flags(libc::O_PATH).open("/")?);
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn make_private() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Keeps the program's signal handlers off this thread: many write to a pipe of the program's.
/// Signals that a thread raises by a fault of its own stay open, since blocking those kills.
#[cfg(target_os = "linux")]
fn block_signals() {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

    let mut blocked = std::mem::MaybeUninit::uninit();
    // SAFETY: the first call initialises the set, and the last may be given no set to fill in.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), std::ptr::null_mut());
    }
}
