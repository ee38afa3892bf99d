//! The file that a dump is written to. It appears whole or not at all.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::process;

use crate::base::descriptors::{self, OwnDescriptor};
use crate::base::os::unnamed;
use crate::base::{Error, os};
use crate::journal::store::{ExitCleanup, TempPath};

static UNFINISHED_DUMPS: ExitCleanup = ExitCleanup::new();

/// Where a recording goes. It stays the same if the program changes its working folder.
#[derive(Clone, Debug)]
pub(crate) struct Destination(PathBuf);

impl Destination {
    /// Makes sure that a file could be written at `path` now, and leaves nothing there.
    pub(crate) fn checked(path: &Path) -> Result<Self, Error> {
        let requester = os::thread_id();
        let check = || {
            let this = Self(path::absolute(path)?);
            match this.replaceable()? {
                Some(target) => drop(create_beside(&target, requester)?),
                None if may_be_pipe(&this.0)? => {}
                None => drop(File::options().write(true).open(&this.0)?),
            }
            Ok(this)
        };
        descriptors::run_long(check).map_err(|cause| failure(path, cause))
    }

    /// Makes sure only that the folder of `path` exists, which writes nothing to the disk.
    pub(crate) fn unprobed(path: &Path) -> Result<Self, Error> {
        let check = || {
            let this = Self(path::absolute(path)?);
            this.replaceable()?;
            this.0.parent().map(fs::metadata).transpose()?;
            Ok(this)
        };
        check().map_err(|cause| failure(path, cause))
    }

    /// Takes `path` although it may not be writable now.
    pub(crate) fn unchecked(path: &Path) -> Result<Self, Error> {
        path::absolute(path).map(Self).map_err(|cause| failure(path, cause))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Runs `fill` with the open file, on a thread that can use the recorder's descriptors.
    pub(crate) fn write<T: Send>(
        &self,
        fill: impl FnOnce(&OwnDescriptor<File>) -> io::Result<T> + Send,
    ) -> Result<T, Error> {
        let requester = os::thread_id();
        let write = || {
            let Some(target) = self.replaceable()? else {
                return fill(&OwnDescriptor::open(|| File::options().write(true).open(&self.0))?);
            };
            let (file, temp) = create_beside(&target, requester)?;
            let filled = fill(&file)?;
            let link = |path: &Path| file.with(|file| unnamed::give_name(file, path));
            let temp = match temp {
                Some(temp) => temp,
                None => UNFINISHED_DUMPS.create(hidden_name(&target), requester, link)?.1,
            };
            drop(file);
            temp.rename_to(&target)?;
            Ok(filled)
        };
        descriptors::run_long(write).map_err(|cause| failure(&self.0, cause))
    }

    /// The path to rename the finished file to, or `None` for a pipe or a device, which must be
    /// written to and not replaced.
    fn replaceable(&self) -> io::Result<Option<PathBuf>> {
        let names_folder = self.0.as_os_str().to_string_lossy().ends_with(path::is_separator);
        match fs::metadata(&self.0) {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(found) if found.is_file() => fs::canonicalize(&self.0).map(Some),
            Ok(_) => Ok(None),
            Err(cause) if cause.kind() == ErrorKind::NotFound && !names_folder => {
                Ok(Some(self.0.clone()))
            }
            Err(cause) => Err(cause),
        }
    }
}

/// Creates a file in the folder of `target`. If the file system allows, the file has no name, so
/// that not even a kill leaves it behind. Otherwise its temporary name is returned with it.
fn create_beside(
    target: &Path,
    requester: u64,
) -> io::Result<(OwnDescriptor<File>, Option<TempPath>)> {
    if let Ok(file) = OwnDescriptor::open(|| unnamed::create(target.parent().unwrap_or(target))) {
        return Ok((file, None));
    }
    let (file, temp) =
        UNFINISHED_DUMPS.create(hidden_name(target), requester, TempPath::create_file)?;
    Ok((file, Some(temp)))
}

fn hidden_name(target: &Path) -> PathBuf {
    // Not a counter, since another copy of the runtime in this process would count alike.
    let unique = RandomState::new().hash_one(());
    target.with_file_name(format!(".jfr-{}-{unique:x}.part", process::id()))
}

/// Removes the files of the dumps that other threads are writing, because the process is ending.
pub(crate) fn abandon_unfinished() {
    UNFINISHED_DUMPS.run();
}

/// A pipe cannot be probed: opening it waits for a reader, and closing it ends the reader's input.
#[cfg(unix)]
fn may_be_pipe(path: &Path) -> io::Result<bool> {
    Ok(std::os::unix::fs::FileTypeExt::is_fifo(&fs::metadata(path)?.file_type()))
}

#[cfg(not(unix))]
fn may_be_pipe(_: &Path) -> io::Result<bool> {
    Ok(true)
}

fn failure(path: &Path, cause: io::Error) -> Error {
    Error::file("write the recording to", path, cause).of_kind(crate::base::ErrorKind::Destination)
}
