//! Notices at once that a file has been removed, where the platform can.

#![allow(unsafe_code)]

pub(super) use platform::Watch;

#[cfg(any(target_os = "linux", target_os = "android"))]
mod platform {
    use std::ffi::CString;
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use jfr_core::descriptors;

    /// Becomes readable when one of some files is removed, moved or given another mode.
    #[derive(Debug)]
    pub(crate) struct Watch(File);

    impl Watch {
        /// Returns `None` if the user has used up the system's watches. It also does where this
        /// thread shares the program's table of descriptors: if the program closed ours, an `epoll`
        /// that took its number could not be told from it.
        pub(crate) fn new() -> Option<Self> {
            if !descriptors::uses_private_table() {
                return None;
            }
            // SAFETY: the call takes only flags.
            let fd = unsafe { libc::inotify_init1(libc::IN_CLOEXEC | libc::IN_NONBLOCK) };
            // SAFETY: the descriptor is new, so nothing else owns it.
            (fd >= 0).then(|| Self(unsafe { File::from_raw_fd(fd) }))
        }

        /// Starts to watch a file, and says whether that worked. The watch ends with the file.
        pub(crate) fn add(&self, path: &Path) -> bool {
            let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
            // A file that is held open reports its removal only as a change of its count of links.
            let events =
                libc::IN_ATTRIB | libc::IN_DELETE_SELF | libc::IN_MOVE_SELF | libc::IN_DONT_FOLLOW;
            // SAFETY: `path` is a C string that outlives the call.
            unsafe { libc::inotify_add_watch(self.0.as_raw_fd(), path.as_ptr(), events) >= 0 }
        }

        /// Forgets what has been reported.
        pub(crate) fn clear(&self) {
            _ = (&self.0).read(&mut [0; 4096]);
        }

        pub(crate) fn source(&self) -> BorrowedFd<'_> {
            self.0.as_fd()
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod platform {
    use std::os::fd::BorrowedFd;
    use std::path::Path;

    /// This platform cannot watch files, so the server checks them from time to time.
    #[derive(Debug)]
    pub(crate) enum Watch {}

    impl Watch {
        pub(crate) fn new() -> Option<Self> {
            None
        }

        pub(crate) fn add(&self, _: &Path) -> bool {
            match *self {}
        }

        pub(crate) fn clear(&self) {}

        pub(crate) fn source(&self) -> BorrowedFd<'_> {
            match *self {}
        }
    }
}
