//! Where the bytes of an open chunk go.

use std::fs::File;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::Repository;
use super::chunk::Place;
use super::chunk_file::{ChunkFile, ChunkReader};
use crate::base::descriptors::KeptFile;
use crate::base::{Error, os};

#[derive(Debug)]
pub(super) enum Sink {
    File {
        file: Arc<KeptFile>,
        /// The time of access that it had before anybody could read it.
        untouched: Option<SystemTime>,
    },
    Memory(Rest),
}

/// The bytes of a chunk from some offset on. Those before it are in its file.
#[derive(Debug, Default)]
pub(super) struct Rest {
    pub(super) from: u64,
    pub(super) bytes: Vec<u8>,
}

impl Sink {
    /// Makes one that holds `bytes`: in the repository, or without one in memory.
    pub(super) fn create(
        repository: Option<&mut Repository>,
        epoch_nanos: i64,
        bytes: Vec<u8>,
    ) -> Result<(Self, Place), Error> {
        let Some(repository) = repository else {
            return Ok((Self::Memory(Rest { from: 0, bytes }), Place::Memory(OnceLock::new())));
        };
        let mut untouched = None;
        let (file, folder) = repository.create_file(epoch_nanos, |file| {
            untouched = accessed(file);
            os::write_at(file, 0, &bytes)
        })?;
        let file = Arc::new(file);
        let place = Place::Disk { file: ChunkFile::new(&file, folder), rest: OnceLock::new() };
        Ok((Self::File { file, untouched }, place))
    }

    /// `offset` is not past the end.
    pub(super) fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::File { file, .. } => file.with(|file| os::write_at(file, offset, bytes)),
            Self::Memory(Rest { from, bytes: all }) => {
                // The header is also kept apart from the bytes.
                let Some(offset) = offset.checked_sub(*from) else { return Ok(()) };
                let old = &mut all[offset as usize..];
                let (replacing, new) = bytes.split_at(bytes.len().min(old.len()));
                old[..replacing.len()].copy_from_slice(replacing);
                all.try_reserve(new.len())?;
                all.extend_from_slice(new);
                Ok(())
            }
        }
    }

    pub(super) fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    /// Whether it is a file that has been deleted from `place`, or that a recovery would not find.
    pub(super) fn is_deleted(&self, place: &Place) -> bool {
        match (self, place) {
            (Self::File { file: open, .. }, Place::Disk { file, .. }) => {
                open.is_deleted() || file.folder.is_deleted()
            }
            _ => false,
        }
    }

    /// Reads these bytes of its file.
    pub(super) fn read_back(&self, from: u64, end: u64) -> Option<Rest> {
        let Self::File { file, .. } = self else { return None };
        let mut bytes = Vec::new();
        bytes.try_reserve_exact((end - from) as usize).ok()?;
        ChunkReader::of(file.clone()).copy_to(from..end, &mut bytes).ok()?;
        Some(Rest { from, bytes })
    }

    /// Whether another program has read it, as far as the file system keeps track.
    pub(super) fn was_read(&self) -> bool {
        let Self::File { file, untouched } = self else { return false };
        file.with(|file| Ok(accessed(file))).is_ok_and(|accessed| accessed != *untouched)
    }

    /// Removes what a failed write has left past `size`.
    pub(super) fn truncate(&mut self, size: u64) {
        match self {
            Self::File { file, .. } => _ = file.with(|file| file.set_len(size)),
            Self::Memory(rest) => rest.bytes.truncate((size - rest.from) as usize),
        }
    }

    /// Cuts it to `size`, and leaves it in `place`.
    pub(super) fn finish(&mut self, size: u64, place: &Place) {
        self.truncate(size);
        let Self::Memory(own) = self else { return };
        let mut own = std::mem::take(own);
        own.bytes.shrink_to_fit();
        match place {
            Place::Memory(bytes) => _ = bytes.set(own.bytes),
            Place::Disk { rest, .. } => _ = rest.set(own),
            Place::Gone => {}
        }
    }
}

/// Elsewhere than on Linux, our own reads would count too.
fn accessed(file: &File) -> Option<SystemTime> {
    cfg!(target_os = "linux").then(|| file.metadata().ok()?.accessed().ok())?
}
