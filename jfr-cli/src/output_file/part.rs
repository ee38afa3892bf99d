//! Temporary files that are removed when they are dropped, and when a signal ends `rjfr`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::signals;

/// The paths of all parts. A part is created and renamed under this lock.
static PARTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn parts() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    PARTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Who may read a new file.
#[derive(Clone, Copy, Debug)]
pub(super) enum Readers {
    Owner,
    /// Those that the umask allows.
    Usual,
}

/// The temporary name of a file.
#[derive(Debug)]
pub(super) struct TemporaryFile {
    /// Comes first, so that the file is removed before it leaves the list.
    path: TempPath,
    _registration: Registration,
}

#[derive(Debug)]
struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        parts().remove(&self.0);
    }
}

impl TemporaryFile {
    pub(super) fn create(folder: &Path, readers: Readers) -> io::Result<(File, Self)> {
        signals::watch();
        let mut builder = tempfile::Builder::new();
        // The name does not end in `.jfr`, so that nobody takes it for a chunk of a repository.
        builder.prefix(".rjfr-").suffix(".part");
        let mut parts = parts();
        let created = match readers {
            Readers::Owner => builder.tempfile_in(folder),
            Readers::Usual => builder.make_in(folder, |path| File::create_new(path)),
        };
        // Only the kind: the whole error names the temporary file, which means nothing to the user.
        let (file, path) = created.map_err(|error| error.kind())?.into_parts();
        parts.insert(path.to_path_buf());
        Ok((file, Self { _registration: Registration(path.to_path_buf()), path }))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file its final name, or removes it if that fails.
    pub(super) fn rename(self, to: &Path, replaces: bool) -> io::Result<()> {
        // Ctrl-C also ends the program that feeds our input, which then looks complete.
        signals::end_if_received();
        let _parts = parts();
        let renamed =
            if replaces { self.path.persist(to) } else { self.path.persist_noclobber(to) };
        Ok(renamed?)
    }
}

/// Removes all parts, and lets no thread make or rename one from now on. The process must then end.
#[cfg(any(unix, windows))]
pub(super) fn remove_all() {
    let parts = parts();
    for path in parts.iter() {
        _ = std::fs::remove_file(path);
    }
    std::mem::forget(parts);
}
