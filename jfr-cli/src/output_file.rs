//! A file that appears whole or not at all, and that only its owner can read.
//!
//! It is written under a temporary name beside its place, which dropping it removes.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::{NamedTempFile, TempPath};

/// A file that is being written. It has no buffer: give it whole chunks.
#[derive(Debug)]
pub(crate) struct OutputFile(NamedTempFile);

impl OutputFile {
    /// Begins a file that will get a name in this folder.
    pub(crate) fn in_folder(folder: &Path) -> Result<Self> {
        // The name does not end in `.jfr`, so that nobody takes it for a chunk of a repository.
        let file = tempfile::Builder::new().prefix(".rjfr-").suffix(".part").tempfile_in(folder);
        // Only the kind: the whole error names the temporary file, which means nothing to the user.
        let file = file.map_err(|error| io::Error::from(error.kind()));
        file.map(Self).with_context(|| format!("cannot write in {}", folder.display()))
    }

    /// Begins a file that will go to this destination.
    pub(crate) fn beside(destination: &Destination) -> Result<Self> {
        Self::in_folder(destination.path.parent().unwrap_or(&destination.path))
    }

    /// Ends the writing, once the bytes are on the disk.
    pub(crate) fn close(self) -> Result<WrittenFile> {
        let (file, path) = self.0.into_parts();
        file.sync_all().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(WrittenFile(path))
    }

    /// Ends it without waiting for the disk, for a file that can be made again.
    ///
    /// A failure that only the closing reports goes unseen, since `std` does not pass it on.
    pub(crate) fn close_unsynced(self) -> WrittenFile {
        WrittenFile(self.0.into_temp_path())
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A whole file that lacks only its name.
#[derive(Debug)]
#[must_use = "the file is removed unless it is published"]
pub(crate) struct WrittenFile(TempPath);

impl WrittenFile {
    pub(crate) fn publish(self, destination: &Destination) -> Result<()> {
        let Destination { path, replaces } = destination;
        let result = if *replaces { self.0.persist(path) } else { self.0.persist_noclobber(path) };
        result.map_err(io::Error::from).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// A name for a recording, which has been checked before any work is done.
#[derive(Debug)]
pub(crate) struct Destination {
    path: PathBuf,
    replaces: bool,
}

impl Destination {
    /// A name that nothing has yet.
    pub(crate) fn vacant(path: &Path) -> Result<Self> {
        let path = recording_path(path)?;
        ensure!(path.symlink_metadata().is_err(), "{} already exists", path.display());
        Ok(Self { path, replaces: false })
    }

    /// A name that may be that of a file.
    pub(crate) fn replacing(path: &Path) -> Result<Self> {
        let path = recording_path(path)?;
        ensure!(path.is_file() || !path.exists(), "{} exists and is not a file", path.display());
        Ok(Self { path, replaces: true })
    }

    /// A name that may be that of a file, unless that is the input or a part of it.
    pub(crate) fn apart_from(input: &Path, path: &Path) -> Result<Self> {
        Self::of_any_kind(input, &recording_path(path)?)
    }

    /// As [`Self::apart_from`], for a file that is no recording.
    pub(crate) fn of_any_kind(input: &Path, path: &Path) -> Result<Self> {
        let path = path::absolute(path)?;
        if let Ok(existing) = fs::canonicalize(&path) {
            ensure!(existing.is_file(), "{} exists and is not a file", path.display());
            // This finds the file behind a redirection, where the system tells.
            let input = if input == "-" { Path::new("/dev/stdin") } else { input };
            if let Ok(input) = fs::canonicalize(input)
                && existing.starts_with(input)
            {
                bail!("{} is the input or a part of it: choose another name", path.display());
            }
        }
        Ok(Self { path, replaces: true })
    }

    /// The absolute path.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

fn recording_path(path: &Path) -> Result<PathBuf> {
    ensure!(has_extension(path, "jfr"), "the name {} must end with .jfr", path.display());
    Ok(path::absolute(path)?)
}

/// Whether the name ends so, in any letter case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The absolute path of a file that is named after the input: `app.jfr.gz` and `_0` give
/// `app_0.jfr`. Standard input counts as `recording.jfr`.
pub(crate) fn named_after(input: &Path, suffix: &str) -> Result<PathBuf> {
    let mut path = match input {
        _ if input == "-" => path::absolute("recording")?,
        // `..` is no name.
        _ if input.is_dir() => fs::canonicalize(input)?,
        _ => path::absolute(input)?,
    };
    for extension in ["gz", "lz4", "zip", "jfr"] {
        if has_extension(&path, extension) {
            path.set_extension("");
        }
    }
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(format!("{suffix}.jfr"));
    Ok(path.with_file_name(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_only_the_endings_of_a_recording() {
        let name = |input: &str| named_after(input.as_ref(), "_0").unwrap();
        for input in ["a.1.jfr", "a.1.JFR", "a.1.jfr.gz", "a.1.zip", "a.1"] {
            assert_eq!(name(input), path::absolute("a.1_0.jfr").unwrap());
        }
        assert!(name("-").ends_with("recording_0.jfr"));
    }

    #[test]
    fn a_file_that_took_a_vacant_name_meanwhile_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let destination = Destination::vacant(&folder.path().join("a.jfr")).unwrap();
        let written = OutputFile::beside(&destination).unwrap().close().unwrap();
        fs::write(destination.path(), "theirs").unwrap();
        assert!(written.publish(&destination).is_err());
        assert_eq!(fs::read(destination.path()).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
