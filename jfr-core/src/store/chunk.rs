//! A chunk as recordings hold it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use jfr_format::header::Header;

use super::Tally;
use super::repository::Folder;
use crate::Error;

/// A chunk's file, which is deleted when no recording or dump holds it any more.
#[derive(Debug)]
pub(crate) struct Chunk {
    pub(super) path: PathBuf,
    pub(super) size: AtomicU64,
    pub(super) finished: OnceLock<Finished>,
    pub(super) _folder: Arc<Folder>,
}

#[derive(Debug)]
pub(super) struct Finished {
    /// What the file's header should say, even if writing it failed.
    pub(super) header: Header,
    /// The metadata record that the header points to.
    pub(super) metadata: Arc<[u8]>,
    /// The first write that failed. The last may come after a recording has stopped.
    pub(super) failure: Option<Error>,
    pub(super) tally: Tally,
}

impl Chunk {
    /// The size of the file so far.
    pub(crate) fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the file so that reading it is not taken for the work of a follower.
    pub(crate) fn open(&self) -> Result<File, Error> {
        let mut options = File::options();
        #[cfg(target_os = "linux")]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOATIME);
        // The flag is refused if the process has become another user.
        let file = options.read(true).open(&self.path).or_else(|_| File::open(&self.path));
        file.map_err(|cause| Error::file("open the chunk", &self.path, cause))
    }

    /// Its header, once it is finished.
    pub(crate) fn final_header(&self) -> Option<Header> {
        self.finished.get().map(|finished| finished.header)
    }

    /// What it holds, once it is finished.
    pub(crate) fn tally(&self) -> Option<&Tally> {
        self.finished.get().map(|finished| &finished.tally)
    }

    /// Waits until it is finished.
    pub(crate) fn wait(&self) -> &Tally {
        &self.finished.wait().tally
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
