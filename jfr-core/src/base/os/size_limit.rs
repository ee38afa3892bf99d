//! The limit on the size of files, on Unix. A write past it raises SIGXFSZ, which ends the process.

#![allow(unsafe_code)]

use std::fs::File;
use std::mem::{self, MaybeUninit};
use std::os::unix::fs::FileExt;
use std::{io, ptr};

/// The most bytes that this process may write into one file, or `u64::MAX` if there is no limit.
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

/// Runs `work` so that a write past the limit fails with an error, and does not end the process.
pub fn without_size_signal<T>(work: impl FnOnce() -> T) -> T {
    let _blocked = BlockedSizeSignal::new();
    work()
}

/// Blocks SIGXFSZ on this thread. Dropping it discards the signal if a write has raised it.
struct BlockedSizeSignal {
    size_signal: libc::sigset_t,
    previous_mask: libc::sigset_t,
}

impl BlockedSizeSignal {
    fn new() -> Self {
        // SAFETY: zeros are a valid set of signals, and all pointers are to live sets.
        unsafe {
            let mut size_signal = mem::zeroed();
            libc::sigemptyset(&raw mut size_signal);
            libc::sigaddset(&raw mut size_signal, libc::SIGXFSZ);
            let mut previous_mask = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const size_signal, &raw mut previous_mask);
            Self { size_signal, previous_mask }
        }
    }
}

impl Drop for BlockedSizeSignal {
    fn drop(&mut self) {
        // SAFETY: zeros are a valid set of signals, and each pointer is to a live value or may be
        // null. `sigwait` returns at once, since the signal is pending.
        unsafe {
            let mut pending = mem::zeroed();
            libc::sigpending(&raw mut pending);
            if libc::sigismember(&raw const pending, libc::SIGXFSZ) == 1 {
                libc::sigwait(&raw const self.size_signal, &mut 0);
            }
            libc::pthread_sigmask(
                libc::SIG_SETMASK,
                &raw const self.previous_mask,
                ptr::null_mut(),
            );
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn the_signal_is_discarded_even_if_the_work_reports_no_error() {
        // SAFETY: the call takes no pointers, and signals only this thread.
        let status = super::without_size_signal(|| unsafe { libc::raise(libc::SIGXFSZ) });
        assert_eq!(status, 0);
    }
}
