//! One folder of chunks. Others may delete it, and then put something else in its place.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use jfr_format::leftovers::{Identity, Note, RUN_FILE, SIGNATURE};

use super::repository::create_file;
use crate::shared::Shared;
use crate::{Process, Uninherited, os};

/// Removed when the last of its chunks is. It holds the lock on its run file, which tells others
/// that this process lives.
#[derive(Debug)]
pub(super) struct Folder {
    pub(super) path: PathBuf,
    /// The time in its name.
    pub(super) second: i64,
    id: os::FileId,
    run_file: Option<Uninherited<File>>,
    owner: Process,
}

impl Folder {
    /// Takes a folder that has just been made. It says whose it is only once it is locked, so that
    /// nobody takes it for a dead process's.
    pub(super) fn claim(path: PathBuf, second: i64, base: &Path) -> io::Result<Self> {
        let id = os::file_id(&fs::symlink_metadata(&path)?);
        let mut this = Self { path, second, id, run_file: None, owner: Process::current() };
        let Some(shared) = Shared::get() else { return Ok(this) };
        let file = this.run_file.insert(create_file(&this.path.join(RUN_FILE))?);
        // Without locks on this file system, it must never look like a leftover.
        if file.lock().is_ok() {
            let identity = Identity { base: base.to_owned(), ..shared.identity().clone() };
            let bytes = [&SIGNATURE[..], &Note::Identity(identity).to_bytes()].concat();
            os::write_at(file, 0, &bytes)?;
        }
        Ok(this)
    }

    /// Whether its path still leads to it, and this is not a child of the process that made it.
    pub(super) fn is_ours(&self) -> bool {
        self.owner.is_current()
            && fs::symlink_metadata(&self.path).is_ok_and(|found| os::file_id(&found) == self.id)
    }

    /// Whether it is fit for new chunks: after a crash, they would be found by the run file.
    pub(super) fn is_whole(&self) -> bool {
        self.is_ours() && (self.run_file.is_none() || self.path.join(RUN_FILE).exists())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_ours() {
            _ = fs::remove_file(self.path.join(RUN_FILE));
            drop(self.run_file.take());
            _ = fs::remove_dir(&self.path);
        } else if !self.owner.is_current() {
            // A daemon closes what it inherits, so the number may be another file's by now.
            std::mem::forget(self.run_file.take());
        }
    }
}
