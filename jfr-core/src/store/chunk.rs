//! A chunk as recordings hold it.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use jfr_format::header::Header;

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
}

impl Chunk {
    /// The size of the file so far.
    pub(crate) fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
