//! Writes one chunk, so that it is readable up to its last flush at every moment.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::{io, mem};

use jfr_format::header::Header;
use jfr_format::write::Pools;

use super::Tally;
use super::chunk::{Chunk, Finished};
use super::repository::Repository;
use super::sink::Sink;
use crate::Error;
use crate::buffer::loss::{self, Loss};
use crate::builtin::Batch;
use crate::clock::{self, Moment};

/// A chunk that is being written. Dropping it finishes it where it was last flushed, and counts
/// later events as lost.
#[derive(Debug)]
pub(crate) struct ChunkWriter {
    sink: Sink,
    chunk: Arc<Chunk>,
    /// As of the last flush.
    header: Header,
    flushed_at: Moment,
    metadata: Arc<[u8]>,
    /// Where the next write goes.
    end: u64,
    last_checkpoint: u64,
    /// What would be lost with all that was written since the last flush.
    unflushed: Loss,
    failure: Option<Error>,
    pub(crate) tally: Tally,
}

impl ChunkWriter {
    /// Begins a chunk with `context` in it: in the repository, or without one in memory.
    pub(crate) fn create(
        repository: Option<&mut Repository>,
        start: Moment,
        metadata: Arc<[u8]>,
        context: Batch,
    ) -> Result<Self, Error> {
        let checkpoint = Pools::default().checkpoint(start.ticks.0, 0);
        let checkpoint_at = (Header::LEN + metadata.len() + context.records.len()) as u64;
        let header = Header {
            size: checkpoint_at + checkpoint.len() as u64,
            checkpoint: checkpoint_at,
            metadata: Header::LEN as u64,
            state: 1,
            ..start.empty_chunk()
        };
        let bytes = [&header.to_bytes()[..], &metadata, &context.records, &checkpoint].concat();
        let (sink, place) = Sink::create(repository, start.epoch_nanos, bytes)?;
        let (overhead, size) = (header.size, header.size.into());
        let chunk = Arc::new(Chunk { start, overhead, size, finished: OnceLock::new(), place });
        Ok(Self {
            sink,
            chunk,
            header,
            flushed_at: start,
            metadata,
            end: header.size,
            last_checkpoint: checkpoint_at,
            unflushed: Loss::default(),
            failure: None,
            tally: context.tally,
        })
    }

    pub(crate) fn chunk(&self) -> &Arc<Chunk> {
        &self.chunk
    }

    /// Whether another program has read it, as far as the file system keeps track.
    pub(crate) fn was_read(&self) -> bool {
        self.sink.was_read()
    }

    /// Whether anything was appended since the last flush.
    pub(crate) fn has_news(&self) -> bool {
        self.end > self.header.size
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
        let worth = Loss { events, bytes: records.len() as u64, repeated: 0 };
        self.write(records, worth)
    }

    /// Where the next record goes.
    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    /// Appends the recorder's own events. If they cannot be written, the loss that they report
    /// goes back to be reported later.
    pub(crate) fn append_own(&mut self, batch: &Batch) -> Result<(), Error> {
        let (events, bytes) = (batch.tally.lost, batch.records.len() as u64);
        let worth = Loss { events, bytes, repeated: events };
        self.write(&batch.records, worth).inspect(|()| self.tally += &batch.tally)
    }

    /// Adds the pools' new entries now, so that events can be read after a crash before the flush.
    pub(crate) fn declare(&mut self, pools: &mut Pools) -> Result<(), Error> {
        if pools.waiting_bytes() == 0 {
            return Ok(());
        }
        self.write_checkpoint(pools, |pools, delta| pools.early_checkpoint(clock::ticks(), delta))
    }

    fn write_checkpoint(
        &mut self,
        pools: &mut Pools,
        encode: impl FnOnce(&Pools, i64) -> Vec<u8>,
    ) -> Result<(), Error> {
        let offset = self.end;
        let record = encode(pools, self.last_checkpoint.wrapping_sub(offset).cast_signed());
        self.write(&record, Loss::default())?;
        self.last_checkpoint = offset;
        pools.clear_waiting();
        Ok(())
    }

    fn write(&mut self, records: &[u8], worth: Loss) -> Result<(), Error> {
        self.sink.write_at(self.end, records).map_err(|cause| {
            self.sink.truncate(self.end);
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
        let mut header = self.header;
        if !Arc::ptr_eq(metadata, &self.metadata) {
            header.metadata = self.end;
            self.write(metadata, Loss::default())?;
        }
        header.checkpoint = self.end;
        self.write_checkpoint(pools, |pools, delta| pools.checkpoint(now.ticks.0, delta))?;
        header.size = self.end;
        header.duration_nanos = now.epoch_nanos - header.start_nanos;
        header.ticks_per_second = clock::ticks_per_second();
        header.state = header.state % (Header::UPDATING - 1) + 1;
        (self.header, self.metadata, self.unflushed) = (header, metadata.clone(), Loss::default());
        self.flushed_at = now;
        self.write_header().map_err(|cause| self.failure(cause))
    }

    /// Tells those who follow the repository that no chunk will come after this one.
    pub(crate) fn mark_final(&mut self) {
        self.header.flags |= Header::FINAL;
    }

    /// Readers accept a header if the state is the same, and not "updating", before and after it.
    fn write_header(&mut self) -> io::Result<()> {
        let state_at = Header::STATE_AT as u64;
        self.sink.write_at(state_at, &[Header::UPDATING])?;
        self.sink.write_at(0, &Header { state: Header::UPDATING, ..self.header }.to_bytes())?;
        self.sink.write_at(state_at, &[self.header.state])
    }

    fn failure(&mut self, cause: io::Error) -> Error {
        let error = match self.chunk.path() {
            Some(path) => Error::file("write the chunk", path, cause),
            None => Error::os("keep a chunk in memory", cause),
        };
        self.failure.get_or_insert_with(|| error.clone());
        error
    }
}

impl Drop for ChunkWriter {
    fn drop(&mut self) {
        loss::count(self.unflushed);
        self.header.state = Header::FINISHED;
        // A dump takes the header from memory, so it does not depend on these two.
        _ = self.write_header();
        self.sink.finish(self.header.size, &self.chunk.place);
        self.chunk.size.store(self.header.size, Relaxed);
        let finished = Finished {
            header: self.header,
            end: self.flushed_at,
            metadata: self.metadata.clone(),
            failure: self.failure.take(),
            tally: mem::take(&mut self.tally),
        };
        self.chunk.finished.get_or_init(|| Arc::new(finished));
    }
}
