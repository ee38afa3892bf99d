//! A chunk as recordings hold it.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use jfr_format::header::Header;

use super::Tally;
use super::repository::Folder;
use crate::Error;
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
    },
    /// The bytes, once it is finished.
    Memory(OnceLock<Vec<u8>>),
}

#[derive(Debug)]
pub(crate) struct Finished {
    /// What the file's header should say, even if writing it failed.
    pub(crate) header: Header,
    pub(crate) end: Moment,
    /// The metadata record that the header points to.
    pub(crate) metadata: Arc<[u8]>,
    /// The first write that failed. The last may come after a recording has stopped.
    pub(crate) failure: Option<Error>,
    pub(crate) tally: Tally,
}

/// The bytes of a finished chunk, open for reading.
pub(crate) enum Contents<'a> {
    File(File, &'a Path, u64),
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
            Place::Memory(_) => None,
        }
    }

    /// Opens its file so that reading it is not taken for the work of a follower.
    pub(crate) fn open(&self) -> Result<(File, &Path), Error> {
        let path = self.path().ok_or_else(|| Error::new("the chunk has no file"))?;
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
        match &self.place {
            Place::Memory(bytes) => Ok(Contents::Memory(bytes.wait())),
            Place::Disk { .. } => self.open().map(|(file, path)| Contents::File(file, path, size)),
        }
    }

    /// A copy that needs no file, if it is finished and can be read.
    pub(super) fn copy_to_memory(&self) -> Option<Self> {
        let finished = self.finished.get()?.clone();
        let bytes = self.contents().ok()?.into_vec().ok()?;
        Some(Self {
            start: self.start,
            overhead: self.overhead,
            size: self.size().into(),
            finished: finished.into(),
            place: Place::Memory(bytes.into()),
        })
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if let Place::Disk { path, folder } = &self.place
            && folder.owner.is_current()
        {
            _ = fs::remove_file(path);
        }
    }
}

impl Contents<'_> {
    /// Copies all but the header. From file to file, the kernel does that.
    pub(crate) fn copy_records(self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let (mut file, path, size) = match self {
            Self::Memory(bytes) => return out.write_all(&bytes[Header::LEN..]),
            Self::File(file, path, size) => (file, path, size),
        };
        let wanted = size - file.seek(SeekFrom::Start(Header::LEN as u64))?;
        if io::copy(&mut BufReader::with_capacity(128 << 10, file.take(wanted)), out)? < wanted {
            let message = format!("the chunk {path:?} has been cut short");
            return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
        }
        Ok(())
    }

    /// All bytes, with zeros for the header.
    pub(crate) fn into_vec(self) -> io::Result<Vec<u8>> {
        let size = match self {
            Self::File(_, _, size) => size as usize,
            Self::Memory(bytes) => bytes.len(),
        };
        let mut bytes = Vec::with_capacity(size);
        bytes.resize(Header::LEN, 0);
        self.copy_records(&mut bytes).map(|()| bytes)
    }
}
