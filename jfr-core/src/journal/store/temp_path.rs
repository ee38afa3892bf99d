//! Makes a file appear whole or not at all: it is written under a temporary name, and then renamed.

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::base::descriptors::OwnDescriptor;
use crate::base::lock::Guard;
use crate::base::{Lock, PerProcess, os};

/// The temporary name of a file. Dropping it removes the file, unless that was renamed or kept.
pub(crate) struct TempPath {
    path: PathBuf,
    is_kept: Cell<bool>,
    cleanup: Option<&'static ExitCleanup>,
}

impl TempPath {
    /// Takes charge of the file at `path`.
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, is_kept: Cell::new(false), cleanup: None }
    }

    /// Creates a file that only its owner can read. Fails if `path` exists.
    pub(crate) fn create_file(path: &Path) -> io::Result<OwnDescriptor<File>> {
        OwnDescriptor::open(|| os::create_private_file(path))
    }

    /// Gives the file its final name, which must be in the same file system.
    pub(crate) fn rename_to(&self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target)?;
        self.keep();
        Ok(())
    }

    /// Lets the file stay when this is dropped, even if it is never renamed. If an [`ExitCleanup`]
    /// has created the file, an exit before that drop still removes it.
    pub(crate) fn keep(&self) {
        self.is_kept.set(true);
    }
}

impl Drop for TempPath {
    fn drop(&mut self) {
        if !self.is_kept.get() {
            _ = fs::remove_file(&self.path);
        }
        if let Some(cleanup) = self.cleanup {
            cleanup.lock().paths.retain(|path| *path != self.path);
        }
    }
}

/// Temporary files that are removed when the program exits. An exit ends the other threads without
/// running their destructors, so a [`TempPath`] alone would leave its file behind.
pub(crate) struct ExitCleanup(PerProcess<Lock<CleanupState>>);

#[derive(Default)]
struct CleanupState {
    paths: Vec<PathBuf>,
    /// The thread that is ending the process. Only its files are sure to be finished.
    exiting_thread: Option<u64>,
}

impl ExitCleanup {
    pub(crate) const fn new() -> Self {
        Self(PerProcess::new())
    }

    /// Has `create` make a file at `path` on behalf of the thread with the OS id `requester`. Fails
    /// if another thread is ending the process.
    pub(crate) fn create<T>(
        &'static self,
        path: PathBuf,
        requester: u64,
        create: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<(T, TempPath)> {
        // Under the lock, so that an exit either finds the file or prevents it.
        let mut state = self.lock();
        if state.exiting_thread.is_some_and(|thread| thread != requester) {
            return Err(io::Error::other("the program is exiting"));
        }
        let created = create(&path)?;
        state.paths.push(path.clone());
        Ok((created, TempPath { path, is_kept: Cell::new(false), cleanup: Some(self) }))
    }

    /// Removes the unfinished files, because the calling thread is ending the process.
    pub(crate) fn run(&'static self) {
        let mut state = self.lock();
        state.exiting_thread = Some(os::thread_id());
        for path in state.paths.drain(..) {
            _ = fs::remove_file(path);
        }
    }

    /// Whether [`run`](Self::run) has been called.
    #[cfg(unix)]
    pub(crate) fn has_run(&'static self) -> bool {
        self.lock().exiting_thread.is_some()
    }

    fn lock(&'static self) -> Guard<'static, CleanupState> {
        self.0.get_or_init(|| Lock::new(CleanupState::default())).lock()
    }
}
