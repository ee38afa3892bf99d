//! Where the bytes of an open chunk go.

use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::time::SystemTime;

use super::Repository;
use super::chunk::Place;
use crate::{Error, Uninherited, os};

#[derive(Debug)]
pub(super) enum Sink {
    File {
        file: Uninherited<File>,
        /// The time of access that it had before anybody could read it.
        untouched: Option<SystemTime>,
    },
    Memory(Vec<u8>),
}

impl Sink {
    /// Makes one that holds `bytes`: in the repository, or without one in memory.
    pub(super) fn create(
        repository: Option<&mut Repository>,
        epoch_nanos: i64,
        bytes: Vec<u8>,
    ) -> Result<(Self, Place), Error> {
        let Some(repository) = repository else {
            return Ok((Self::Memory(bytes), Place::Memory(OnceLock::new())));
        };
        let mut untouched = None;
        let (file, path, folder) = repository.create_file(epoch_nanos, |file| {
            untouched = accessed(file);
            os::write_at(file, 0, &bytes)
        })?;
        Ok((Self::File { file, untouched }, Place::Disk { path, folder }))
    }

    /// `offset` is not past the end.
    pub(super) fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::File { file, .. } => os::write_at(file, offset, bytes),
            Self::Memory(all) => {
                let old = &mut all[offset as usize..];
                let (replacing, new) = bytes.split_at(bytes.len().min(old.len()));
                old[..replacing.len()].copy_from_slice(replacing);
                all.try_reserve(new.len())?;
                all.extend_from_slice(new);
                Ok(())
            }
        }
    }

    /// Whether another program has read it, as far as the file system keeps track.
    pub(super) fn was_read(&self) -> bool {
        matches!(self, Self::File { file, untouched } if accessed(file) != *untouched)
    }

    /// Removes what a failed write has left past `size`.
    pub(super) fn truncate(&mut self, size: u64) {
        match self {
            Self::File { file, .. } => _ = file.set_len(size),
            Self::Memory(all) => all.truncate(size as usize),
        }
    }

    /// Cuts it to `size`, and leaves it in `place`.
    pub(super) fn finish(&mut self, size: u64, place: &Place) {
        self.truncate(size);
        if let (Self::Memory(all), Place::Memory(bytes)) = (self, place) {
            all.shrink_to_fit();
            bytes.get_or_init(|| std::mem::take(all));
        }
    }
}

/// Elsewhere than on Linux, our own reads would count too.
fn accessed(file: &File) -> Option<SystemTime> {
    cfg!(target_os = "linux").then(|| file.metadata().ok()?.accessed().ok())?
}
