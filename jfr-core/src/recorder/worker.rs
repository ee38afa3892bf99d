//! The recorder thread's loop, and the recordings that it serves.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use jfr_annotations::Overflow;
use jfr_annotations::settings::Rule;

use super::Request;
use super::stream::Stream;
use crate::buffer::{self, Drain, loss};
use crate::store::{Chunk, Repository, Snapshot};
use crate::subscription::Feeder;
use crate::{Config, Error, clock, hooks, registry, stack};

const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// However small a recording's limit, a chunk takes this many bytes of events.
const SMALLEST_CHUNK: u64 = 2048;

/// A recording, as the recorder thread sees it: its settings, and whole chunks.
pub(crate) struct Held {
    rules: Arc<[Rule]>,
    max_size: u64,
    overflow: Overflow,
    is_running: bool,
    chunks: VecDeque<Arc<Chunk>>,
    /// Takes the chunks of a subscription, while that runs.
    feeder: Option<Feeder>,
    /// The first thing that went wrong while it ran.
    trouble: Option<Error>,
}

impl Held {
    pub(crate) fn new(
        rules: Arc<[Rule]>,
        max_size: u64,
        overflow: Overflow,
        feeder: Option<Feeder>,
    ) -> Self {
        Self {
            rules,
            max_size,
            overflow,
            is_running: true,
            chunks: VecDeque::new(),
            feeder,
            trouble: None,
        }
    }

    fn add(&mut self, chunks: &[Arc<Chunk>]) {
        match &self.feeder {
            Some(feeder) => feeder.add(chunks, self.max_size),
            None => self.chunks.extend(chunks.iter().cloned()),
        }
        self.evict();
    }

    /// Lets go of the oldest chunks, but never of the last that has ended.
    fn evict(&mut self) {
        let mut size: u64 = self.chunks.iter().map(|chunk| chunk.size()).sum();
        while size > self.max_size && self.chunks.len() > 2 {
            size -= self.chunks.pop_front().map_or(0, |chunk| chunk.size());
        }
    }
}

pub(crate) struct Worker {
    drain: Drain,
    stream: Stream,
    max_chunk_size: u64,
    recordings: BTreeMap<u64, Held>,
    last_id: u64,
    next_flush: Instant,
    /// When writing last failed, unless it has worked since.
    failed: Option<Instant>,
    is_exiting: bool,
}

impl Worker {
    pub(super) fn new(config: &Config, repository: Repository, drain: Drain) -> Self {
        Self {
            drain,
            stream: Stream::new(repository, config.frame_names),
            max_chunk_size: config.max_chunk_size,
            recordings: BTreeMap::new(),
            last_id: 0,
            next_flush: Instant::now(),
            failed: None,
            is_exiting: false,
        }
    }

    pub(super) fn run(mut self, inbox: &Receiver<Request>) {
        loop {
            let served = inbox.try_recv().map(|request| request(&mut self)).is_ok();
            self.work();
            if served {
                continue;
            }
            if self.is_recording()
                || self.stream.is_finishing()
                || self.stream.grace.end().is_some()
            {
                thread::park_timeout(self.next_flush.saturating_duration_since(Instant::now()));
            } else {
                thread::park();
            }
        }
    }

    fn work(&mut self) {
        let retired = stack::take_overflow();
        self.drain();
        if self.is_recording() && (retired.is_some() || self.stream.filled() >= self.chunk_size()) {
            self.rotate();
        }
        drop(retired);
        if Instant::now() >= self.next_flush {
            self.next_flush = Instant::now() + FLUSH_INTERVAL;
            clock::refine();
            hooks::supervise();
            if self.is_recording() && !self.stream.is_open() {
                _ = self.stream.begin_chunk();
            }
            self.stream.want_flush();
            self.stream.grace.expire();
            self.recordings.values_mut().for_each(|recording| recording.add(&[]));
        }
        self.settle();
    }

    /// Starts a recording, and returns its id.
    pub(crate) fn start(&mut self, recording: Held) -> Result<u64, Error> {
        if self.is_exiting {
            return Err(Error::new("cannot start a recording: the program is exiting"));
        }
        if self.is_recording() {
            self.run_end_hooks();
        } else {
            // What was committed while the last recording stopped belongs to none.
            self.drain();
            loss::take();
            self.next_flush = Instant::now() + FLUSH_INTERVAL;
        }
        clock::refine();
        self.stream.begin_chunk().inspect_err(|_| self.settle())?;
        self.last_id += 1;
        self.recordings.insert(self.last_id, recording);
        self.apply_settings();
        self.settle();
        Ok(self.last_id)
    }

    /// Stops a recording, if it runs. Its chunks stay until it is released.
    pub(crate) fn stop(&mut self, id: u64) {
        if !self.recordings.get(&id).is_some_and(|recording| recording.is_running) {
            return;
        }
        self.run_end_hooks();
        let is_last = self.running().count() == 1;
        if is_last && self.is_exiting {
            self.stream.mark_final();
        }
        if is_last {
            self.stream.end_chunk();
        } else {
            _ = self.stream.begin_chunk();
        }
        let next = self.stream.begun.pop();
        self.settle();
        self.recordings
            .entry(id)
            .and_modify(|recording| (recording.is_running, recording.feeder) = (false, None));
        self.apply_settings();
        self.stream.begun.extend(next);
        self.settle();
    }

    /// All that the recording holds now, and the first thing that went wrong while it ran.
    pub(crate) fn snapshot(&mut self, id: u64) -> Result<(Snapshot, Option<Error>), Error> {
        let is_running = self.recordings.get(&id).is_some_and(|recording| recording.is_running);
        if is_running {
            self.rotate();
        }
        let recording =
            self.recordings.get(&id).ok_or_else(|| Error::new("the recording is closed"))?;
        let ended = recording.chunks.len() - usize::from(is_running && self.stream.is_open());
        let chunks = recording.chunks.iter().take(ended).cloned().collect();
        Ok((Snapshot { chunks, max_size: recording.max_size }, recording.trouble.clone()))
    }

    /// Stops a recording, and lets go of its chunks.
    pub(crate) fn release(&mut self, id: u64) {
        self.stop(id);
        self.recordings.remove(&id);
    }

    pub(crate) fn announce_exit(&mut self, reason: &str) {
        self.is_exiting = true;
        self.drain();
        self.stream.report_shutdown(reason);
    }

    /// Stops the subscriptions, and any recording whose start was under way. Returns until when a
    /// follower needs the repository.
    pub(crate) fn stop_the_rest(&mut self) -> Option<Instant> {
        let ids: Vec<_> = self.recordings.keys().copied().collect();
        ids.into_iter().for_each(|id| self.stop(id));
        self.stream.grace.end()
    }

    pub(crate) fn remove_repository(&self) {
        self.stream.repository.remove();
    }

    fn running(&self) -> impl Iterator<Item = &Held> {
        self.recordings.values().filter(|recording| recording.is_running)
    }

    fn is_recording(&self) -> bool {
        self.running().next().is_some()
    }

    /// The size at which a chunk ends in good order. A recording keeps whole chunks, so each must
    /// be a small part of its limit.
    fn chunk_size(&self) -> u64 {
        let sizes = self.running().map(|recording| recording.max_size / 8);
        sizes.fold(self.max_chunk_size, u64::min).max(SMALLEST_CHUNK)
    }

    fn drain(&mut self) {
        // A backlog, or what arrives while hooks run, may fill a chunk further, but not without end.
        let limits = self.running().map(|recording| recording.max_size / 4);
        let limit = limits.fold(4 * self.max_chunk_size, u64::min).max(2 * SMALLEST_CHUNK);
        self.drain.run(|owner, events| self.stream.take(owner, events, limit));
        self.settle();
    }

    fn rotate(&mut self) {
        self.run_end_hooks();
        clock::refine();
        _ = self.stream.begin_chunk();
        self.settle();
    }

    /// Goes on draining while it waits, and drains once more at the end.
    fn run_end_hooks(&mut self) {
        hooks::chunk_ends();
        let deadline = Instant::now() + hooks::LONGEST_WAIT;
        while !hooks::are_done() && Instant::now() < deadline {
            hooks::supervise();
            self.drain();
            thread::park_timeout(hooks::PATIENCE / 10);
        }
        self.drain();
        // A request that came meanwhile has spent its wake-up here.
        super::wake();
    }

    fn apply_settings(&mut self) {
        self.update_blocking();
        registry::configure(self.running().map(|recording| recording.rules.clone()).collect());
        hooks::reschedule();
    }

    fn update_blocking(&self) {
        let is_wanted = self.running().any(|recording| recording.overflow == Overflow::Block);
        buffer::set_blocking(is_wanted && self.failed.is_none());
    }

    /// Lets the stream go on, and hands what has come of it to the running recordings.
    fn settle(&mut self) {
        self.stream.advance();
        let (begun, trouble) = (std::mem::take(&mut self.stream.begun), self.stream.trouble.take());
        let has_news = std::mem::take(&mut self.stream.has_flushed) || !begun.is_empty();
        for recording in self.recordings.values_mut().filter(|recording| recording.is_running) {
            if !begun.is_empty() {
                recording.add(&begun);
            }
            recording.feeder.iter().filter(|_| has_news).for_each(Feeder::wake);
            if recording.trouble.is_none() {
                recording.trouble.clone_from(&trouble);
            }
        }
        if !begun.is_empty() {
            hooks::chunk_begins();
        }
        match trouble {
            Some(error) if self.is_recording() => {
                if self.failed.replace(Instant::now()).is_none() {
                    hooks::warn(format!("events are being lost: {error}"));
                }
            }
            _ if self.failed.take_if(|failed| failed.elapsed() > 2 * FLUSH_INTERVAL).is_some() => {}
            _ => return,
        }
        self.update_blocking();
    }
}
