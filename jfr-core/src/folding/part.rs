//! A recording while it is being written. It is locked, so that a later start can tell one that a
//! dying process has abandoned.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::state;
use crate::{Uninherited, os};

pub(super) struct Part {
    file: Uninherited<File>,
    path: PathBuf,
    /// Going past the process's limit for a file's size would raise a signal.
    room: u64,
}

impl Part {
    pub(super) fn create(recording: &Path) -> io::Result<Self> {
        let path = recording.with_extension("part");
        remove_if_abandoned(&path);
        // Under the lock, so that an exit either finds it or prevents it.
        let mut state = state().lock();
        if state.is_exiting {
            return Err(ErrorKind::Interrupted.into());
        }
        let file = Uninherited::open(|| os::create_private_file(&path))?;
        state.parts.push(path.clone());
        drop(state);
        let part = Self { file, path, room: os::largest_file() };
        part.file.try_lock()?;
        Ok(part)
    }

    /// Gives it its name once it is on the disk, since its sources go next.
    pub(super) fn publish(self, recording: &Path, time: SystemTime) -> io::Result<()> {
        self.file.set_modified(time)?;
        self.file.sync_all()?;
        if recording.symlink_metadata().is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        fs::rename(&self.path, recording)
    }
}

impl Write for Part {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.room {
            return Err(ErrorKind::FileTooLarge.into());
        }
        (&*self.file).write(bytes).inspect(|&len| self.room -= len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        state().lock().parts.retain(|path| *path != self.path);
    }
}

pub(super) fn remove_if_abandoned(path: &Path) {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let Ok(file) = File::options().read(true).custom_flags(flags).open(path) else { return };
    if file.metadata().is_ok_and(|it| super::shelf::is_ours(&it)) && file.try_lock().is_ok() {
        _ = fs::remove_file(path);
    }
}
