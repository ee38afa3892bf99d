//! Writes the file of one chunk, so that it is readable up to its last flush at every moment.

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use std::{io, mem};

use jfr_format::header::Header;
use jfr_format::write::Pools;

use super::Tally;
use super::chunk::{Chunk, Finished};
use super::repository::Repository;
use crate::buffer::loss::{self, Loss};
use crate::clock::{self, Moment};
use crate::{Error, os};

/// Pieces smaller than this are collected, to save system calls.
const DIRECT: usize = 16 * 1024;

/// A chunk that is being written. Dropping it finishes it where it was last flushed, and counts
/// later events as lost.
#[derive(Debug)]
pub(crate) struct ChunkFile {
    file: File,
    chunk: Arc<Chunk>,
    /// As of the last flush.
    header: Header,
    metadata: Arc<[u8]>,
    /// Where the next write goes.
    end: u64,
    collected: Vec<u8>,
    /// What would be lost with `collected`, and with all that was written since the last flush.
    in_collected: Loss,
    unflushed: Loss,
    failure: Option<Error>,
    pub(crate) tally: Tally,
    /// The time of access that the file had before anybody could read it.
    untouched: Option<SystemTime>,
}

impl ChunkFile {
    pub(crate) fn create(
        repository: &mut Repository,
        start: Moment,
        metadata: Arc<[u8]>,
    ) -> Result<Self, Error> {
        let checkpoint = Pools::default().checkpoint(start.ticks.0, 0);
        let checkpoint_at = (Header::LEN + metadata.len()) as u64;
        let header = Header {
            size: checkpoint_at + checkpoint.len() as u64,
            checkpoint: checkpoint_at,
            metadata: Header::LEN as u64,
            state: 1,
            ..start.empty_chunk()
        };
        let bytes = [&header.to_bytes()[..], &metadata, &checkpoint].concat();
        let mut untouched = None;
        let (file, path, folder) = repository.create_file(start.epoch_nanos, |file| {
            untouched = accessed(file);
            os::write_at(file, 0, &bytes)
        })?;
        let size = AtomicU64::new(header.size);
        let chunk = Arc::new(Chunk { path, size, finished: OnceLock::new(), _folder: folder });
        let (in_collected, unflushed) = Default::default();
        Ok(Self {
            file,
            chunk,
            header,
            metadata,
            end: header.size,
            collected: Vec::new(),
            in_collected,
            unflushed,
            failure: None,
            tally: Tally::default(),
            untouched,
        })
    }

    pub(crate) fn chunk(&self) -> &Arc<Chunk> {
        &self.chunk
    }

    /// Whether another program has read it, as far as the file system keeps track.
    pub(crate) fn was_read(&self) -> bool {
        accessed(&self.file) != self.untouched
    }

    /// Whether anything was appended since the last flush.
    pub(crate) fn has_news(&self) -> bool {
        self.end > self.header.size || !self.collected.is_empty()
    }

    /// The moment at which the chunk would end now. It is later than its start and its last flush,
    /// even if the wall clock has been set back.
    pub(crate) fn end_now(&self) -> Moment {
        let now = Moment::now();
        let earliest = self.header.start_nanos + self.header.duration_nanos + 1;
        Moment { epoch_nanos: now.epoch_nanos.max(earliest), ..now }
    }

    /// Appends records. If they cannot be written, `events` are counted as lost.
    pub(crate) fn append(&mut self, records: &[u8], events: u64) -> Result<(), Error> {
        let worth = Loss { events, bytes: records.len() as u64 };
        if records.len() >= DIRECT {
            return self.write_collected().and(self.write(records, worth));
        }
        self.collected.extend_from_slice(records);
        self.in_collected += worth;
        if self.collected.len() >= 4 * DIRECT { self.write_collected() } else { Ok(()) }
    }

    fn write_collected(&mut self) -> Result<(), Error> {
        let (mut collected, worth) =
            (mem::take(&mut self.collected), mem::take(&mut self.in_collected));
        let written = self.write(&collected, worth);
        collected.clear();
        self.collected = collected;
        written
    }

    fn write(&mut self, records: &[u8], worth: Loss) -> Result<(), Error> {
        // After a failure, the next write covers whatever part of this one got through.
        os::write_at(&self.file, self.end, records).map_err(|cause| {
            loss::count(worth);
            self.failure(cause)
        })?;
        self.end += records.len() as u64;
        self.unflushed += worth;
        self.chunk.size.store(self.end, Relaxed);
        Ok(())
    }

    /// Adds the pools' new entries, and shows readers all that has been appended up to `now`.
    pub(crate) fn flush(
        &mut self,
        pools: &mut Pools,
        metadata: &Arc<[u8]>,
        now: Moment,
    ) -> Result<(), Error> {
        let outcome = self.write_collected();
        let mut header = self.header;
        if !Arc::ptr_eq(metadata, &self.metadata) {
            header.metadata = self.end;
            self.write(metadata, Loss::default())?;
        }
        header.checkpoint = self.end;
        let delta = self.header.checkpoint.wrapping_sub(self.end).cast_signed();
        self.write(&pools.checkpoint(now.ticks.0, delta), Loss::default())?;
        pools.clear_waiting();
        header.size = self.end;
        header.duration_nanos = now.epoch_nanos - header.start_nanos;
        header.ticks_per_second = clock::ticks_per_second();
        header.state = header.state % (Header::UPDATING - 1) + 1;
        (self.header, self.metadata, self.unflushed) = (header, metadata.clone(), Loss::default());
        outcome.and(self.write_header().map_err(|cause| self.failure(cause)))
    }

    /// Tells those who follow the repository that no chunk will come after this one.
    pub(crate) fn mark_final(&mut self) {
        self.header.flags |= Header::FINAL;
    }

    /// Readers accept a header if the state is the same, and not "updating", before and after it.
    fn write_header(&self) -> io::Result<()> {
        let state_at = Header::STATE_AT as u64;
        os::write_at(&self.file, state_at, &[Header::UPDATING])?;
        os::write_at(&self.file, 0, &Header { state: Header::UPDATING, ..self.header }.to_bytes())?;
        os::write_at(&self.file, state_at, &[self.header.state])
    }

    fn failure(&mut self, cause: io::Error) -> Error {
        let error = Error::file("write the chunk", &self.chunk.path, cause);
        self.failure.get_or_insert_with(|| error.clone());
        error
    }
}

/// Elsewhere than on Linux, our own reads would count too.
fn accessed(file: &File) -> Option<SystemTime> {
    cfg!(target_os = "linux").then(|| file.metadata().ok()?.accessed().ok())?
}

impl Drop for ChunkFile {
    fn drop(&mut self) {
        loss::count(self.in_collected);
        loss::count(self.unflushed);
        self.header.state = Header::FINISHED;
        // A dump takes the header from memory, so it does not depend on these two.
        _ = self.file.set_len(self.header.size);
        _ = self.write_header();
        self.chunk.size.store(self.header.size, Relaxed);
        self.chunk.finished.get_or_init(|| Finished {
            header: self.header,
            metadata: self.metadata.clone(),
            failure: self.failure.take(),
            tally: mem::take(&mut self.tally),
        });
    }
}
