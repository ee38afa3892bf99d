//! A file that stays open for long, and is opened again by its name if the program closes it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use super::OwnDescriptor;
use crate::base::{Process, os};

/// A file that the recorder reads and writes at given offsets, for as long as it likes.
#[derive(Debug)]
pub struct KeptFile {
    descriptor: Mutex<Arc<OwnDescriptor<File>>>,
    path: PathBuf,
    is_locked: AtomicBool,
    owner: Process,
}

impl KeptFile {
    /// Keeps a file that has the name `path`, or will get it.
    pub fn new(descriptor: OwnDescriptor<File>, path: &Path) -> Self {
        Self {
            descriptor: Mutex::new(Arc::new(descriptor)),
            path: path.to_owned(),
            is_locked: AtomicBool::new(false),
            owner: Process::current(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `work` with the open file, as [`run`](super::run) does.
    pub fn with<R: Send>(&self, work: impl FnOnce(&File) -> io::Result<R> + Send) -> io::Result<R> {
        self.descriptor()?.with(work)
    }

    /// Takes the file's lock, which tells others that this process lives. If the program closes the
    /// descriptor, the lock is taken again at the next use.
    pub fn lock(&self) -> io::Result<()> {
        self.with(File::lock)?;
        self.is_locked.store(true, Relaxed);
        Ok(())
    }

    /// Whether the file is known to have no name.
    pub(crate) fn is_deleted(&self) -> bool {
        match self.descriptor() {
            Ok(descriptor) => descriptor.with(os::has_name).is_ok_and(|has_name| !has_name),
            Err(cause) => cause.kind() == io::ErrorKind::NotFound,
        }
    }

    /// The file's descriptor. The file is opened again if the program has closed the previous one.
    pub(crate) fn descriptor(&self) -> io::Result<Arc<OwnDescriptor<File>>> {
        if !self.owner.is_current() {
            return Err(io::Error::other("the file belongs to the parent process"));
        }
        let mut descriptor = self.descriptor.lock().unwrap_or_else(PoisonError::into_inner);
        if !descriptor.is_open() {
            let again = OwnDescriptor::open(|| os::open_again(&self.path))?;
            if !again.has_file_of(&descriptor) {
                return Err(io::ErrorKind::NotFound.into());
            }
            if self.is_locked.load(Relaxed) {
                again.with(|file| Ok(file.try_lock()?))?;
            }
            *descriptor = Arc::new(again);
        }
        Ok(descriptor.clone())
    }
}
