//! A chunk as recordings hold it.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use jfr_format::header::Header;

use super::Tally;
use super::folder::Folder;
use super::sink::Rest;
use crate::Error;
use crate::buffer::loss::Loss;
use crate::clock::Moment;

/// A chunk, which is deleted when no recording or dump holds it any more.
#[derive(Debug)]
pub(crate) struct Chunk {
    /// No two chunks have the same.
    pub(crate) start: Moment,
    /// Its size before its first event: metadata, and the list of recordings and settings.
    pub(crate) overhead: u64,
    pub(super) size: AtomicU64,
    pub(super) finished: OnceLock<Arc<Finished>>,
    pub(super) place: Place,
}

#[derive(Debug)]
pub(super) enum Place {
    Disk {
        path: PathBuf,
        folder: Arc<Folder>,
        /// What the file has failed to take or to keep, once the chunk is finished.
        rest: OnceLock<Rest>,
    },
    /// The bytes, once it is finished.
    Memory(OnceLock<Vec<u8>>),
    /// The repository failed, and it was too much to keep in memory.
    Gone,
}

#[derive(Debug)]
pub(crate) struct Finished {
    /// What the file's header should say, even if writing it failed.
    pub(crate) header: Header,
    pub(crate) end: Moment,
    /// The metadata record that the header points to.
    pub(crate) metadata: Arc<[u8]>,
    /// What is lost with it: its events, and the loss that it reports.
    pub(super) worth: Loss,
    /// The first write that failed. The last may come after a recording has stopped.
    pub(crate) failure: Option<Error>,
    pub(crate) tally: Tally,
}

/// The bytes of a finished chunk, open for reading.
pub(crate) enum Contents<'a> {
    /// So many bytes of a file, and those that follow.
    File(File, &'a Path, u64, &'a [u8]),
    Memory(&'a [u8]),
}

impl Chunk {
    /// Its size so far.
    pub(crate) fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    /// Its file, unless it is in memory.
    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::Disk { path, .. } => Some(path),
            Place::Memory(_) | Place::Gone => None,
        }
    }

    /// How many of its bytes are in memory, once it is finished.
    pub(super) fn size_in_memory(&self) -> u64 {
        match &self.place {
            Place::Disk { rest, .. } => rest.get().map_or(0, |rest| rest.bytes.len() as u64),
            Place::Memory(_) => self.size(),
            Place::Gone => 0,
        }
    }

    /// Opens its file so that reading it is not taken for the work of a follower.
    pub(crate) fn open(&self) -> Result<(File, &Path), Error> {
        let Place::Disk { path, folder, .. } = &self.place else {
            return Err(Error::new("the repository could not take a chunk"));
        };
        if !folder.is_ours() {
            return Err(Error::file("read the chunk", path, ErrorKind::NotFound.into()));
        }
        let mut options = File::options();
        #[cfg(target_os = "linux")]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOATIME);
        // The flag is refused if the process has become another user.
        let file = options.read(true).open(path).or_else(|_| File::open(path));
        Ok((file.map_err(|cause| Error::file("read the chunk", path, cause))?, path))
    }

    pub(crate) fn finished(&self) -> Option<&Finished> {
        self.finished.get().map(Arc::as_ref)
    }

    /// Waits until it is finished, which takes until its frames have their names.
    pub(crate) fn wait(&self) -> &Finished {
        self.finished.wait()
    }

    /// Waits until it is finished, and opens it.
    pub(crate) fn contents(&self) -> Result<Contents<'_>, Error> {
        let size = self.wait().header.size;
        let (size, rest) = match &self.place {
            Place::Memory(bytes) => return Ok(Contents::Memory(bytes.wait())),
            Place::Disk { rest, .. } => rest.get().map(|rest| (rest.from, &rest.bytes[..])),
            Place::Gone => None,
        }
        .unwrap_or((size, &[]));
        if size == 0 {
            return Ok(Contents::Memory(rest));
        }
        let (file, path) = self.open()?;
        if file.metadata().is_ok_and(|found| found.len() < size) {
            return Err(Error::os("read a chunk", cut_short(path)));
        }
        Ok(Contents::File(file, path, size, rest))
    }

    /// A copy that needs no file, if it is finished and can be read.
    pub(super) fn copy_to_memory(&self) -> Option<Self> {
        self.finished()?;
        let bytes = self.contents().ok()?.into_vec().ok()?;
        Some(self.in_other_place(Place::Memory(bytes.into())))
    }

    pub(super) fn in_other_place(&self, place: Place) -> Self {
        let (size, finished) = (self.size().into(), self.finished.clone());
        Self { start: self.start, overhead: self.overhead, size, finished, place }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if let Place::Disk { path, folder, .. } = &self.place
            && folder.is_ours()
        {
            _ = fs::remove_file(path);
        }
    }
}

impl Contents<'_> {
    /// Copies all but the header. From file to file, the kernel does that.
    pub(crate) fn copy_records(self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let (mut file, path, size, rest) = match self {
            Self::Memory(bytes) => return out.write_all(&bytes[Header::LEN..]),
            Self::File(file, path, size, rest) => (file, path, size, rest),
        };
        let wanted = size - file.seek(SeekFrom::Start(Header::LEN as u64))?;
        if io::copy(&mut BufReader::with_capacity(128 << 10, file.take(wanted)), out)? < wanted {
            return Err(cut_short(path));
        }
        out.write_all(rest)
    }

    /// All bytes, with zeros for the header.
    pub(crate) fn into_vec(self) -> io::Result<Vec<u8>> {
        let size = match self {
            Self::File(_, _, size, rest) => size as usize + rest.len(),
            Self::Memory(bytes) => bytes.len(),
        };
        let mut bytes = Vec::with_capacity(size);
        bytes.resize(Header::LEN, 0);
        self.copy_records(&mut bytes).map(|()| bytes)
    }
}

fn cut_short(path: &Path) -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, format!("the chunk {path:?} has been cut short"))
}
