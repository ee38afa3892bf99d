//! The limit on the size of files, on Unix. A write past it raises SIGXFSZ, which ends the process.

#![allow(unsafe_code)]

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::fs::FileExt;
use std::{io, ptr};

/// The limit, or `u64::MAX`.
pub(crate) fn largest_file() -> u64 {
    let mut limit = MaybeUninit::uninit();
    // SAFETY: the pointer is valid for a write, and is read only once the call has filled it in.
    let limit = unsafe {
        (libc::getrlimit(libc::RLIMIT_FSIZE, limit.as_mut_ptr()) == 0).then(|| limit.assume_init())
    };
    limit.filter(|it| it.rlim_cur != libc::RLIM_INFINITY).map_or(u64::MAX, |it| it.rlim_cur as _)
}

pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    without_size_signal(|| file.write_all_at(bytes, offset))
}

/// Runs `work`, in which a write past the limit only fails, and which deals with that failure itself.
#[cfg(target_os = "linux")]
pub(crate) fn with_size_signal_ignored<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let mut result = None;
    // Reporting an error has the signal taken, if one is pending.
    _ = without_size_signal::<()>(|| {
        result = work();
        Err(io::ErrorKind::FileTooLarge.into())
    });
    result
}

/// Runs `write`, in which a write past the limit only fails.
pub fn without_size_signal<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    /// The thread's mask as it was.
    struct Restore(libc::sigset_t);

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the set is initialised, and the second may be null.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, ptr::null_mut()) };
        }
    }

    let [mut only, mut before, mut pending] = [MaybeUninit::<libc::sigset_t>::zeroed(); 3];
    // SAFETY: the pointers are valid, and zeros are a valid set.
    let _restore = unsafe {
        libc::sigemptyset(only.as_mut_ptr());
        libc::sigaddset(only.as_mut_ptr(), libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, only.as_ptr(), before.as_mut_ptr());
        Restore(before.assume_init())
    };
    write().inspect_err(|_| {
        // SAFETY: as above. The signal is pending, so taking it does not wait.
        unsafe {
            libc::sigpending(pending.as_mut_ptr());
            if libc::sigismember(pending.as_ptr(), libc::SIGXFSZ) == 1 {
                libc::sigwait(only.as_ptr(), &mut 0);
            }
        }
    })
}
