//! The one stream of chunks that serves all recordings.
//!
//! A chunk that has ended is not finished until its frames have their names. Meanwhile the next
//! one takes the events.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jfr_format::write::metadata_record;

use super::grace::Grace;
use super::naming::Naming;
use super::open_chunk::OpenChunk;
use crate::buffer::{Owner, loss};
use crate::clock::Moment;
use crate::registry::{self, Entry};
use crate::store::{Chunk, ChunkFile, Repository};
use crate::{Error, FrameNames, builtin};

/// A flush waits this long for names. Past that, frames are written as addresses.
const NAMING_TIME: Duration = Duration::from_secs(20);

/// The most stacks that ended chunks may hold while they wait for names.
const WAITING_STACKS: usize = 200_000;

/// Somebody who has read an open chunk counts as a follower for this long.
const FOLLOWER_MEMORY: Duration = Duration::from_secs(60);

pub(super) struct Stream {
    pub(super) repository: Repository,
    types: Vec<&'static Entry>,
    /// The metadata record, and how many types it declares.
    metadata: (Arc<[u8]>, usize),
    naming: Naming,
    open: Option<OpenChunk>,
    /// Since when a flush of the open chunk has been waiting for names.
    flush_wanted: Option<Instant>,
    ended: VecDeque<Ended>,
    /// Where the last chunk ended, and so the earliest start of the next.
    last_end: Option<Moment>,
    lost_bytes: u64,
    /// When an open chunk was last found to have been read: the only sign of a JDK that follows.
    last_read: Option<Instant>,
    pub(super) grace: Grace,
    /// For the worker to collect: the chunks that have begun, whether one was flushed, and what
    /// went wrong.
    pub(super) begun: Vec<Arc<Chunk>>,
    pub(super) has_flushed: bool,
    pub(super) trouble: Option<Error>,
}

struct Ended {
    chunk: OpenChunk,
    end: Moment,
    waiting_since: Instant,
}

impl Stream {
    pub(super) fn new(repository: Repository, frame_names: FrameNames) -> Self {
        Self {
            repository,
            types: Vec::new(),
            metadata: (Arc::from([]), 0),
            naming: Naming::new(frame_names),
            open: None,
            flush_wanted: None,
            ended: VecDeque::new(),
            last_end: None,
            lost_bytes: 0,
            last_read: None,
            grace: Grace::default(),
            begun: Vec::new(),
            has_flushed: false,
            trouble: None,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether a chunk that has ended is not finished yet.
    pub(super) fn is_finishing(&self) -> bool {
        !self.ended.is_empty()
    }

    /// The bytes of events and stacks in the open chunk.
    pub(super) fn filled(&self) -> u64 {
        self.open.as_ref().map_or(0, OpenChunk::filled)
    }

    /// Ends the open chunk, if there is one, and begins the next where it ended.
    pub(super) fn begin_chunk(&mut self) -> Result<(), Error> {
        let start = self.end_chunk().unwrap_or_else(|| {
            let now = Moment::now();
            let earliest = self.last_end.map_or(0, |end| end.epoch_nanos);
            Moment { epoch_nanos: now.epoch_nanos.max(earliest), ..now }
        });
        let metadata = self.metadata();
        let file = ChunkFile::create(&mut self.repository, start, metadata);
        let file = file.inspect_err(|error| self.trouble = Some(error.clone()))?;
        let is_read = self.last_read.is_some_and(|read| read.elapsed() < FOLLOWER_MEMORY);
        if is_read || self.repository.is_watched() {
            self.grace.keep(file.chunk().clone());
        }
        self.begun.push(file.chunk().clone());
        self.open = Some(OpenChunk::new(file));
        Ok(())
    }

    /// Ends the open chunk, and returns when that was.
    pub(super) fn end_chunk(&mut self) -> Option<Moment> {
        self.report_loss();
        let chunk = self.open.take()?;
        if chunk.file.was_read() {
            self.last_read = Some(Instant::now());
        }
        let end = chunk.file.end_now();
        self.ended.push_back(Ended { chunk, end, waiting_since: Instant::now() });
        (self.last_end, self.flush_wanted) = (Some(end), None);
        Some(end)
    }

    /// Writes one thread's events, and begins a new chunk whenever one holds `limit` bytes.
    pub(super) fn take(&mut self, owner: &Owner, mut events: &[u8], limit: u64) {
        registry::catch_up(&mut self.types);
        while !events.is_empty() {
            if self.filled() >= limit {
                _ = self.begin_chunk();
                self.advance();
            }
            let Some(open) = &mut self.open else { return loss::count_records(events) };
            let taken = open.take(owner, &mut events, limit, &self.types, &mut self.naming);
            self.note(taken);
        }
    }

    /// Records that the process is ending.
    pub(super) fn report_shutdown(&mut self, reason: &str) {
        let written =
            self.open.as_mut().map(|open| open.file.append(&builtin::shutdown_record(reason), 0));
        self.note(written.unwrap_or(Ok(())));
    }

    pub(super) fn mark_final(&mut self) {
        self.open.iter_mut().for_each(|open| open.file.mark_final());
    }

    fn report_loss(&mut self) {
        let Some(open) = &mut self.open else { return };
        let Some(loss) = loss::take() else { return };
        self.lost_bytes += loss.bytes;
        // If this is not written either, the count goes back to be reported later.
        let written = open.file.append(&builtin::loss_records(loss, self.lost_bytes), loss.events);
        open.file.tally.lost += if written.is_ok() { loss.events } else { 0 };
        self.note(written);
    }

    /// Has the open chunk flushed as soon as its frames have their names.
    pub(super) fn want_flush(&mut self) {
        self.report_loss();
        if self.open.as_ref().is_some_and(|open| open.file.has_news()) {
            self.flush_wanted.get_or_insert_with(Instant::now);
        }
    }

    /// Does all that was waiting for names, as far as they have come.
    pub(super) fn advance(&mut self) {
        if self.naming.exchange() {
            let ended = self.ended.iter_mut().map(|ended| &mut ended.chunk);
            ended.chain(&mut self.open).for_each(|chunk| chunk.take_names(&mut self.naming));
        }
        while let Some(mut ended) = self.next_to_finish() {
            self.flush(&mut ended.chunk, ended.end);
        }
        let Some(since) = self.flush_wanted.filter(|_| self.ended.is_empty()) else { return };
        let is_ready =
            |open: &mut OpenChunk| open.unnamed_stacks() == 0 || since.elapsed() > NAMING_TIME;
        if let Some(mut open) = self.open.take_if(is_ready) {
            let now = open.file.end_now();
            self.flush(&mut open, now);
            (self.open, self.flush_wanted) = (Some(open), None);
            self.naming.forget_changeable();
        }
    }

    fn next_to_finish(&mut self) -> Option<Ended> {
        let waiting: usize = self.ended.iter().map(|ended| ended.chunk.unnamed_stacks()).sum();
        // Each also holds a file open.
        let too_many = waiting > WAITING_STACKS || self.ended.len() > 64;
        self.ended.pop_front_if(|ended| {
            ended.chunk.unnamed_stacks() == 0
                || too_many
                || ended.waiting_since.elapsed() > NAMING_TIME
        })
    }

    fn flush(&mut self, chunk: &mut OpenChunk, now: Moment) {
        let metadata = self.metadata();
        let flushed = chunk.flush(&mut self.naming, &metadata, now);
        self.has_flushed = true;
        self.note(flushed);
    }

    fn metadata(&mut self) -> Arc<[u8]> {
        registry::catch_up(&mut self.types);
        if self.metadata.1 < self.types.len() {
            let types = self.types.iter().map(|entry| &entry.event_type);
            self.metadata =
                (metadata_record(types, self.repository.utc_offset).into(), self.types.len());
        }
        self.metadata.0.clone()
    }

    fn note(&mut self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.trouble.get_or_insert(error);
        }
    }
}
