//! A file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use super::part::Part;
use crate::base::descriptors::{self, OwnDescriptor};
use crate::base::{Error, os};

/// Where a recording goes. It stays the same if the program changes its working folder.
#[derive(Clone, Debug)]
pub(crate) struct Destination(PathBuf);

impl Destination {
    /// Makes sure that a file could be written at `path` now, and leaves nothing there.
    pub(crate) fn checked(path: &Path) -> Result<Self, Error> {
        let asker = os::thread_id();
        let check = || {
            let this = Self(path::absolute(path)?);
            match this.replaceable()? {
                Some(target) => drop(Part::beside(&target, asker)?),
                None if may_be_pipe(&this.0)? => {}
                None => drop(File::options().write(true).open(&this.0)?),
            }
            Ok(this)
        };
        descriptors::run_long(check).map_err(|cause| failure(path, cause))
    }

    /// Makes sure only that its folder exists, which writes nothing to the disk.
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
        let asker = os::thread_id();
        let write = || {
            let Some(target) = self.replaceable()? else {
                return fill(&OwnDescriptor::open(|| File::options().write(true).open(&self.0))?);
            };
            let part = Part::beside(&target, asker)?;
            let filled = fill(part.file())?;
            part.rename_to(&target)?;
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

/// A pipe cannot be tried out: opening it waits for a reader, and closing it ends that one's input.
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
