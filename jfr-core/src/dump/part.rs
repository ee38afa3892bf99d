//! The file that a dump is written to before it gets its name. None is left behind, not even by a
//! program that exits meanwhile.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process;

use crate::descriptors::OwnDescriptor;
use crate::lock::{Guard, Lock};
use crate::{PerProcess, os};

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
pub(super) struct Part(PathBuf);

impl Part {
    /// Creates one in the same folder as `target`, since a rename does not cross file systems.
    /// `asker` is the thread that has asked for the dump.
    pub(super) fn beside(target: &Path, asker: u64) -> io::Result<(OwnDescriptor<File>, Self)> {
        let mut all = unfinished();
        if all.exiting.is_some_and(|thread| thread != asker) {
            return Err(io::Error::other("the program is exiting"));
        }
        loop {
            // Not a counter, since another copy of the runtime in this process would count alike.
            let unique = RandomState::new().hash_one(());
            let path = target.with_file_name(format!(".jfr-{}-{unique:x}.part", process::id()));
            match OwnDescriptor::open(|| os::create_private_file(&path)) {
                Ok(file) => {
                    all.paths.push(path.clone());
                    return Ok((file, Self(path)));
                }
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(cause),
            }
        }
    }

    pub(super) fn rename_to(self, target: &Path) -> io::Result<()> {
        fs::rename(&self.0, target)
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
        unfinished().paths.retain(|path| *path != self.0);
    }
}

/// The process is ending, and other threads with it.
pub(crate) fn abandon_unfinished() {
    let mut all = unfinished();
    all.exiting = Some(os::thread_id());
    all.paths.iter().for_each(|path| _ = fs::remove_file(path));
}
