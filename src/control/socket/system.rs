//! The system calls that `std` lacks.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;
use std::{io, ptr, thread};

/// The effective user and group.
pub(super) fn identity() -> (u32, u32) {
    // SAFETY: the calls take no arguments and cannot fail.
    unsafe { (libc::geteuid(), libc::getegid()) }
}

/// The name of a user. In a container there often is none.
pub(super) fn user_name(user: u32) -> Option<String> {
    let mut entry = MaybeUninit::uninit();
    let mut texts = vec![0; 16 << 10];
    let mut found = ptr::null_mut();
    // SAFETY: all pointers are valid for writes, and the length is that of `texts`. Afterwards `found` is null or
    // points to `entry`, filled in, whose name is null or a C string in `texts`.
    unsafe {
        libc::getpwuid_r(user, entry.as_mut_ptr(), texts.as_mut_ptr(), texts.len(), &raw mut found);
        let name = found.as_ref().map(|entry| entry.pw_name).filter(|name| !name.is_null())?;
        CStr::from_ptr(name).to_str().ok().map(str::to_owned)
    }
}

/// The user at the socket's other end, as the kernel knows it.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) fn peer_user(stream: &UnixStream) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `peer` is valid for a write of `size` bytes.
    let status = unsafe {
        libc::getsockopt(
            stream.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &raw mut size,
        )
    };
    if status == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

/// The user at the socket's other end, as the kernel knows it.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(super) fn peer_user(stream: &UnixStream) -> io::Result<u32> {
    let mut user = u32::MAX;
    let mut group = u32::MAX;
    // SAFETY: both pointers are valid for writes.
    let status = unsafe { libc::getpeereid(stream.as_raw_fd(), &raw mut user, &raw mut group) };
    if status == 0 { Ok(user) } else { Err(io::Error::last_os_error()) }
}

/// Has `handler` called when `main` returns or the program calls `exit`.
pub(super) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and C's runtime calls it before it unloads our code.
    unsafe { libc::atexit(handler) };
}

/// Waits until one of `sources` can be read, `limit` has passed, or a signal comes.
pub(super) fn wait_for_input<'a>(sources: impl Iterator<Item = BorrowedFd<'a>>, limit: Duration) {
    let mut list: Vec<_> = sources
        .map(|fd| libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 })
        .collect();
    let millis = i32::try_from(limit.as_millis() + 1).unwrap_or(i32::MAX);
    // SAFETY: the pointer and the length are those of `list`.
    let status = unsafe { libc::poll(list.as_mut_ptr(), list.len() as libc::nfds_t, millis) };
    let failed = status < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted;
    // A program may close descriptors that are not its own, which must not make the caller spin.
    if failed || list.iter().any(|source| source.revents & libc::POLLNVAL != 0) {
        thread::sleep(limit);
    }
}
