//! The file that a dump is written to before it gets its name. None is left behind, not even by a
//! program that exits meanwhile. Where files can be unnamed, not by one that is killed either.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::process;

use crate::base::descriptors::OwnDescriptor;
use crate::base::lock::Guard;
use crate::base::os::{self, unnamed};
use crate::base::{Lock, PerProcess};

#[derive(Default)]
struct Unfinished {
    paths: Vec<PathBuf>,
    /// The thread that is ending the process. Only its dumps are sure to be finished.
    exiting: Option<u64>,
}

fn unfinished() -> Guard<'static, Unfinished> {
    static UNFINISHED: PerProcess<Lock<Unfinished>> = PerProcess::new();
    UNFINISHED.get_or_init(|| Lock::new(Unfinished::default())).lock()
}

/// Dropping it removes the file.
pub(super) struct Part {
    file: OwnDescriptor<File>,
    /// The hidden name from which it is renamed. An unnamed file has it only for that moment.
    hidden: HiddenName,
    is_unnamed: bool,
}

/// Dropping it removes the file that has it.
struct HiddenName(PathBuf);

impl Part {
    /// Creates one in the same folder as `target`, since a rename does not cross file systems.
    /// `asker` is the thread that has asked for the dump.
    pub(super) fn beside(target: &Path, asker: u64) -> io::Result<Self> {
        // Not a counter, since another copy of the runtime in this process would count alike.
        let unique = RandomState::new().hash_one(());
        let path = target.with_file_name(format!(".jfr-{}-{unique:x}.part", process::id()));
        // Under the lock, so that an exit either finds the file or prevents it.
        let mut all = unfinished();
        if all.exiting.is_some_and(|thread| thread != asker) {
            return Err(io::Error::other("the program is exiting"));
        }
        let unnamed = OwnDescriptor::open(|| unnamed::create(path.parent().unwrap_or(&path)));
        let is_unnamed = unnamed.is_ok();
        let file = unnamed.or_else(|_| OwnDescriptor::open(|| os::create_private_file(&path)))?;
        all.paths.push(path.clone());
        Ok(Self { file, hidden: HiddenName(path), is_unnamed })
    }

    pub(super) fn file(&self) -> &OwnDescriptor<File> {
        &self.file
    }

    pub(super) fn rename_to(self, target: &Path) -> io::Result<()> {
        let Self { file, hidden, is_unnamed } = self;
        if is_unnamed {
            let all = unfinished();
            if !all.paths.contains(&hidden.0) {
                return Err(io::Error::other("the program is exiting"));
            }
            file.with(|file| unnamed::give_name(file, &hidden.0))?;
        }
        drop(file);
        fs::rename(&hidden.0, target)
    }
}

impl Drop for HiddenName {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
        unfinished().paths.retain(|path| *path != self.0);
    }
}

/// The process is ending, and other threads with it.
pub(crate) fn abandon_unfinished() {
    let mut all = unfinished();
    all.exiting = Some(os::thread_id());
    for path in all.paths.drain(..) {
        _ = fs::remove_file(path);
    }
}
