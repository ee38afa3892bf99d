//! The one stream of chunks that serves all recordings.
//!
//! A chunk that has ended is not finished until its frames have their names. Meanwhile the next
//! one takes the events.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jfr_format::write::metadata_record;

use super::grace::Grace;
use super::modules::Modules;
use super::naming::Naming;
use super::open_chunk::OpenChunk;
use super::types::Types;
use crate::base::Error;
use crate::base::clock::{Moment, Ticks};
use crate::base::config::budget;
use crate::commit::buffer::{Undrained, loss};
use crate::commit::builtin::ActiveSetting;
use crate::commit::registry;
use crate::journal::own_events::{ActiveRecording, Batch};
use crate::journal::store::{Chunk, ChunkWriter, Repository, Tally};
use crate::memory::Shared;
use crate::stack::names::FrameNames;

/// A flush waits this long for names. Past that, frames are written as addresses.
const NAMING_TIME: Duration = Duration::from_secs(20);

/// The most stacks that ended chunks may hold while they wait for names.
const WAITING_STACKS: usize = 200_000;

/// Somebody who has read an open chunk counts as a follower for this long.
const FOLLOWER_MEMORY: Duration = Duration::from_secs(60);

/// With less room than this for events, a repository that has failed is not worth a new chunk.
const LEAST_ROOM: u64 = 64 << 10;

pub(crate) struct Stream {
    pub(crate) repository: Repository,
    /// The limit of the largest recording on disk. Without one, chunks are in memory.
    pub(crate) disk_size: Option<u64>,
    /// Whether a recording in memory runs, which must not suffer if the repository fails.
    pub(crate) serves_memory: bool,
    recordings: Vec<ActiveRecording>,
    /// The merged settings, and how many types they are for.
    settings: (Vec<ActiveSetting>, usize),
    types: Types,
    /// The metadata record, and how many types it declares.
    metadata: (Arc<[u8]>, usize),
    naming: Naming,
    modules: Modules,
    open: Option<OpenChunk>,
    /// Since when a flush of the open chunk has been waiting for names.
    flush_wanted: Option<Instant>,
    ended: VecDeque<Ended>,
    /// The most bytes that ended chunks may hold in memory while they wait for names.
    waiting_bytes: u64,
    /// Where the last chunk ended, and so the earliest start of the next.
    last_end: Option<Moment>,
    lost_bytes: u64,
    /// When an open chunk was last found to have been read: the only sign of a JDK that follows.
    last_read: Option<Instant>,
    pub(crate) grace: Grace,
    /// For the worker to collect: the chunks that have begun, whether one was flushed, and what
    /// went wrong.
    pub(crate) begun: Vec<Arc<Chunk>>,
    pub(crate) has_flushed: bool,
    pub(crate) trouble: Option<Error>,
}

struct Ended {
    chunk: OpenChunk,
    end: Moment,
    waiting_since: Instant,
}

impl Stream {
    pub(crate) fn new(repository: Repository, frame_names: FrameNames) -> Self {
        Self {
            repository,
            disk_size: None,
            serves_memory: false,
            recordings: Vec::new(),
            settings: (Vec::new(), 0),
            types: Types::default(),
            metadata: (Arc::from([]), 0),
            naming: Naming::new(frame_names),
            modules: Modules::default(),
            open: None,
            flush_wanted: None,
            ended: VecDeque::new(),
            waiting_bytes: budget::chunks_in_memory(),
            last_end: None,
            lost_bytes: 0,
            last_read: None,
            grace: Grace::default(),
            begun: Vec::new(),
            has_flushed: false,
            trouble: None,
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether a chunk that has ended is not finished yet.
    pub(crate) fn is_finishing(&self) -> bool {
        !self.ended.is_empty()
    }

    /// The bytes of events and stacks in the open chunk.
    pub(crate) fn filled(&self) -> u64 {
        self.open.as_ref().map_or(0, OpenChunk::filled)
    }

    /// Whether the open chunk has events, and began longer ago than this.
    pub(crate) fn is_older_than(&self, age: Duration) -> bool {
        let is_old =
            |open: &OpenChunk| open.writer.chunk().start.ticks.0 < Ticks::now().before(age).0;
        self.filled() > 0 && self.open.as_ref().is_some_and(is_old)
    }

    /// What a chunk holds so far, unless it is finished.
    pub(crate) fn tally_of(&self, chunk: &Arc<Chunk>) -> Option<&Tally> {
        let mut all = self.ended.iter().map(|ended| &ended.chunk).chain(&self.open);
        Some(&all.find(|open| Arc::ptr_eq(open.writer.chunk(), chunk))?.writer.tally)
    }

    /// The present, but not before the last chunk ended.
    pub(crate) fn now(&self) -> Moment {
        let (now, earliest) = (Moment::now(), self.last_end.map_or(0, |end| end.epoch_nanos));
        Moment { epoch_nanos: now.epoch_nanos.max(earliest), ..now }
    }

    /// Says whom the next chunks are for. The registry has their settings already.
    pub(crate) fn serve(&mut self, recordings: Vec<ActiveRecording>, disk_size: Option<u64>) {
        self.serves_memory = recordings.iter().any(|recording| !recording.is_on_disk);
        (self.recordings, self.disk_size, self.settings.1) = (recordings, disk_size, 0);
        Shared::get().inspect(|shared| shared.set_recording(disk_size.is_some()));
    }

    /// Whether a new chunk would be better than the open one: its file is gone, the clocks have
    /// parted, or the repository has failed it and works again.
    pub(crate) fn wants_new_chunk(&mut self) -> bool {
        let Some(OpenChunk { writer, .. }) = &self.open else { return false };
        if let Err(deleted) = writer.check_place() {
            self.trouble.get_or_insert(deleted);
            return true;
        }
        let has_failed = self.disk_size.is_some() && !writer.is_sound_on_disk();
        writer.shows_wrong_times()
            || has_failed && self.repository.has_room(writer.chunk().overhead + LEAST_ROOM)
    }

    /// Begins a chunk where [`end_chunk`](Self::end_chunk) has said. After an error, there is one all
    /// the same if a recording in memory needs it.
    pub(crate) fn begin_chunk(&mut self, start: Moment) -> Result<(), Error> {
        self.begin_chunk_in(self.disk_size.is_some(), start).inspect_err(|error| {
            self.trouble = Some(error.clone());
            if self.serves_memory {
                _ = self.begin_chunk_in(false, start);
            }
        })
    }

    fn begin_chunk_in(&mut self, is_on_disk: bool, start: Moment) -> Result<(), Error> {
        let metadata = self.metadata();
        let types = self.types.entries();
        if self.settings.1 < types.len() {
            self.settings = (registry::active_settings(types), types.len());
        }
        let modules = self.modules.for_new_chunk();
        let context = Batch::of_context(start.ticks, &self.recordings, &self.settings.0, modules);
        let repository = is_on_disk.then_some(&mut self.repository);
        let mut writer = ChunkWriter::create(repository, start, metadata, &context)?;
        writer.may_leave_disk = self.serves_memory;
        let is_read = self.last_read.is_some_and(|read| read.elapsed() < FOLLOWER_MEMORY);
        if is_on_disk && (is_read || self.repository.is_watched()) {
            self.grace.keep(writer.chunk().clone());
        }
        Shared::get().inspect(|shared| shared.note_chunk(start));
        self.begun.push(writer.chunk().clone());
        self.open = Some(OpenChunk::new(writer));
        Ok(())
    }

    /// Ends the open chunk, if there is one, and returns where the next would begin. `is_final`
    /// tells followers that none will.
    pub(crate) fn end_chunk(&mut self, is_final: bool) -> Moment {
        // What has been lost must be in a dump that is made now, whatever the state of the disk.
        if self.open.is_none() && self.disk_size.is_some() && loss::is_unreported() {
            _ = self.begin_chunk_in(false, self.now());
        }
        self.open.iter_mut().for_each(|open| open.writer.may_leave_disk = true);
        self.report_loss();
        self.report_modules();
        let Some(mut chunk) = self.open.take() else { return self.now() };
        if is_final {
            chunk.writer.mark_final();
        }
        if chunk.writer.was_read() {
            self.last_read = Some(Instant::now());
        }
        let end = chunk.writer.end_now();
        self.ended.push_back(Ended { chunk, end, waiting_since: Instant::now() });
        (self.last_end, self.flush_wanted) = (Some(end), None);
        end
    }

    /// Writes some of one thread's events, after beginning a new chunk if this holds `limit` bytes.
    pub(crate) fn take(&mut self, undrained: &mut Undrained<'_>, limit: u64) {
        self.types.catch_up();
        if self.filled() >= limit {
            let end = self.end_chunk(false);
            _ = self.begin_chunk(end);
            self.advance();
        }
        let Some(open) = &mut self.open else {
            let events = undrained.events;
            return undrained.hand_over(events.len(), 0, || loss::count_records(events));
        };
        let taken = open.take(undrained, limit, &self.types, &mut self.naming);
        self.note(taken);
    }

    /// Records that the process is ending.
    pub(crate) fn report_shutdown(&mut self, reason: &str) {
        let Some(open) = &mut self.open else { return };
        let written = open.writer.append_own(&Batch::of_shutdown(reason));
        self.note(written);
    }

    fn report_loss(&mut self) {
        let Some(open) = &mut self.open else { return };
        let written = loss::report(open.writer.end(), |loss| {
            self.lost_bytes += loss.bytes;
            open.writer.append_own(&Batch::of_loss(loss, self.lost_bytes))
        });
        self.note(written.unwrap_or(Ok(())));
    }

    fn report_modules(&mut self) {
        let Some(open) = &mut self.open else { return };
        let written = self.modules.complete(&mut open.writer);
        self.note(written);
    }

    /// Has the open chunk flushed as soon as its frames have their names.
    pub(crate) fn want_flush(&mut self) {
        self.report_loss();
        if self.open.as_ref().is_some_and(|open| open.writer.has_news()) {
            self.report_modules();
            self.flush_wanted.get_or_insert_with(Instant::now);
        }
    }

    /// Does all that was waiting for names, as far as they have come.
    pub(crate) fn advance(&mut self) {
        // A new address may be in a new library, which may be gone by the next flush.
        if self.naming.has_new_addresses() {
            self.report_modules();
        }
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
            let now = open.writer.end_now();
            self.flush(&mut open, now);
            (self.open, self.flush_wanted) = (Some(open), None);
            self.naming.forget_changeable();
        }
    }

    fn next_to_finish(&mut self) -> Option<Ended> {
        let waiting: usize = self.ended.iter().map(|ended| ended.chunk.unnamed_stacks()).sum();
        // Each also holds a file open.
        let too_many = waiting > WAITING_STACKS || self.ended.len() > 64;
        let in_memory = self.ended.iter().filter(|ended| !ended.chunk.writer.is_sound_on_disk());
        let bytes: u64 = in_memory.map(|ended| ended.chunk.writer.chunk().size()).sum();
        let too_large = bytes > self.waiting_bytes;
        self.ended.pop_front_if(|ended| {
            ended.chunk.unnamed_stacks() == 0
                || too_many
                || too_large
                || ended.waiting_since.elapsed() > NAMING_TIME
        })
    }

    fn flush(&mut self, chunk: &mut OpenChunk, now: Moment) {
        let metadata = self.metadata();
        let flushed = chunk.flush(&mut self.naming, &metadata, now);
        self.has_flushed = true;
        self.note(flushed.and(chunk.writer.setback.take().map_or(Ok(()), Err)));
    }

    fn metadata(&mut self) -> Arc<[u8]> {
        self.types.catch_up();
        let entries = self.types.entries();
        if self.metadata.1 < entries.len() {
            let types = entries.iter().map(|entry| &entry.event_type);
            self.metadata =
                (metadata_record(types, self.repository.utc_offset).into(), entries.len());
        }
        self.metadata.0.clone()
    }

    fn note(&mut self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.trouble.get_or_insert(error);
        }
    }
}
