//! Finds what processes have left in a folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::buffers::BuffersFile;
use super::layout::Word;
use super::{
    BUFFERS_NAME, Identity, Note, PARTIAL_RECORDING_FILE, Purpose, RUN_FILE, after_signature, file,
};

/// A repository or a file of buffers. Its process may still live.
#[derive(Debug)]
pub struct Leftover {
    /// The path of the folder or the file.
    pub path: PathBuf,
    /// The run that has left it.
    pub identity: Identity,
    /// Whether it is a repository or buffers.
    pub kind: Kind,
    /// The file that is locked: a repository's run file, or the buffers.
    file: File,
}

/// What a [`Leftover`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A folder of chunks.
    Repository,
    /// The buffers of a recording on disk.
    Buffers,
    /// Buffers whose events nobody wants.
    IdleBuffers,
}

impl Leftover {
    /// The leftovers in `folder` whose metadata `accepts` takes. Follows no link, and opens one at
    /// a time.
    pub fn all_in(
        folder: &Path,
        accepts: impl Fn(&fs::Metadata) -> bool,
    ) -> io::Result<impl Iterator<Item = Self>> {
        let paths = fs::read_dir(folder)?.map_while(Result::ok).map(|entry| entry.path());
        Ok(paths
            .filter(|path| has_repository_name(path) || has_buffers_name(path))
            .filter(move |path| fs::symlink_metadata(path).is_ok_and(|found| accepts(&found)))
            .filter_map(|path| Self::at(&path).ok()))
    }

    /// The leftover at `path`, which must not be a link.
    pub fn at(path: &Path) -> io::Result<Self> {
        let (file, identity, kind) = if fs::symlink_metadata(path)?.is_dir() {
            let file = file::open(&path.join(RUN_FILE))?;
            let identity = identity_in_run_file(&file)?;
            (file, identity, Kind::Repository)
        } else {
            let buffers = BuffersFile::open(path)?;
            let identity = buffers.identity().ok_or_else(nameless)?;
            let is_idle = buffers.word(Word::IsRecording) == 0;
            (buffers.file, identity, if is_idle { Kind::IdleBuffers } else { Kind::Buffers })
        };
        Ok(Self { path: path.to_owned(), identity, kind, file })
    }

    /// Locks the leftover until it is dropped. Fails while its process lives or another has the
    /// lock.
    pub fn lock(&self, purpose: Purpose) -> bool {
        file::lock(&self.file, purpose).unwrap_or(false)
    }

    /// Whether its process has died, and nobody is removing it.
    pub fn is_dead(&self) -> bool {
        let is_dead = self.lock(Purpose::Reading);
        _ = self.file.unlock();
        is_dead
    }

    /// The sum of `maxsize` over its process's recordings on disk, if it is a repository that says
    /// so.
    pub fn size_limit(&self) -> Option<u64> {
        if self.kind != Kind::Repository {
            return None;
        }
        let bytes = file::read_at(&self.file, 0, Identity::MOST_BYTES).ok()?;
        let mut notes = after_signature(&bytes).ok()?;
        loop {
            if let Note::SizeLimit(limit) = Note::take(&mut notes)? {
                return Some(limit);
            }
        }
    }

    /// The bytes that it takes, and when its process last wrote to it.
    pub fn size_and_time(&self) -> (u64, SystemTime) {
        let inside = match self.kind {
            Kind::Repository => file::entries(&self.path).unwrap_or_default(),
            Kind::Buffers | Kind::IdleBuffers => Vec::new(),
        };
        let own = self.file.metadata().ok();
        let mut size = own.as_ref().map_or(0, file::room);
        let mut time = own.and_then(|it| it.modified().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        for path in inside.iter().filter(|path| !path.ends_with(RUN_FILE)) {
            let Ok(found) = fs::symlink_metadata(path) else { continue };
            size = size.saturating_add(file::room(&found));
            if !path.ends_with(PARTIAL_RECORDING_FILE) {
                time = time.max(found.modified().unwrap_or(time));
            }
        }
        (size, time)
    }
}

#[cfg(unix)]
impl std::os::fd::AsRawFd for Leftover {
    fn as_raw_fd(&self) -> std::os::fd::RawFd {
        self.file.as_raw_fd()
    }
}

pub(super) fn identity_in_run_file(file: &File) -> io::Result<Identity> {
    let bytes = file::read_at(file, 0, Identity::MOST_BYTES)?;
    Note::identity_in(after_signature(&bytes)?).ok_or_else(nameless)
}

fn nameless() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it does not say whose it is")
}

/// Whether the path's last part is `yyyy_MM_dd_HH_mm_ss_PID`.
pub(super) fn has_repository_name(path: &Path) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    name(path).split('_').count() == 7 && name(path).split('_').all(is_number)
}

pub(super) fn has_buffers_name(path: &Path) -> bool {
    name(path).starts_with(BUFFERS_NAME[0]) && name(path).ends_with(BUFFERS_NAME[1])
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
