//! The memory of the buffers and the stacks, which on Linux outlives the process.
//!
//! It is shared from the recorder's start, since threads could not be moved to other memory later.
//! But its file has no name until a recording on disk runs, so until then it leaves nothing.
//! `jfr_format::leftovers` describes what is in it.

#[cfg_attr(
    not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")),
    path = "no_file.rs"
)]
mod file;
mod mapping;

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::SystemTime;
use std::{env, io, process};

use jfr_format::leftovers::layout::{self, Word};
use jfr_format::leftovers::{BUFFERS_NAME, Identity, Note, SIGNATURE};

use self::file::SharedFile;
use self::mapping::Memory;
pub(crate) use self::mapping::{Area, RawArea};
use crate::base::clock::{self, Moment};
use crate::base::config::budget::Tables;
use crate::base::{Error, Lock, PerProcess};
use crate::base::{ForkHandler, warn};

/// The room for the stacks of [`Tables::Compact`]: about 64,000 frames in each generation.
const COMPACT_STACKS: usize = 10 * layout::SEGMENT;

static SHARED: PerProcess<Shared> = PerProcess::new();

/// A child of `fork` must neither change its parent's memory nor keep it alive.
static FORK_HANDLER: ForkHandler = ForkHandler {
    without_locks: || {
        if let Some(shared) = Shared::get() {
            shared.memory.let_go();
        }
    },
    with_locks: || (),
};

pub(crate) struct Shared {
    memory: &'static Memory,
    /// Where the stacks end and the arena begins.
    arena_start: usize,
    identity: Identity,
    /// Where the next note goes.
    notes_end: Lock<u64>,
    /// Why events would not outlive the process, if that is not for want of a wish.
    trouble: OnceLock<Error>,
}

impl Shared {
    /// Maps the memory, unless that has been done: in `folder` if there is one and it has room.
    pub(crate) fn create(
        arena_size: usize,
        folder: Option<&Path>,
        base: &Path,
    ) -> io::Result<&'static Self> {
        if let Some(shared) = Self::get() {
            return Ok(shared);
        }
        let tables = Tables::affordable();
        let arena_start = match tables {
            Tables::Full => layout::ARENA,
            Tables::Compact => layout::STACKS + COMPACT_STACKS,
        };
        let size = arena_start + arena_size.next_multiple_of(layout::SEGMENT);
        let run = RandomState::new().hash_one(0);
        let name = format!("{}{}-{run:016x}{}", BUFFERS_NAME[0], process::id(), BUFFERS_NAME[1]);
        let path = folder.map(|folder| std::path::absolute(folder.join(name))).transpose()?;
        let trouble = OnceLock::new();
        let shared = path.as_deref().and_then(|path| {
            let file = match tables {
                Tables::Full => SharedFile::create(path, size),
                Tables::Compact => Err(io::Error::other("there is too little address space")),
            };
            let memory = file.and_then(|file| Memory::shared(file, size));
            memory
                .map_err(|cause| {
                    trouble.set(Error::file("keep buffers in", folder.unwrap_or(path), cause))
                })
                .ok()
        });
        let buffers = path.filter(|_| shared.is_some()).unwrap_or_default();
        let memory = Box::leak(Box::new(
            shared.map_or_else(|| Memory::private_with_arena(size, arena_start), Ok)?,
        ));
        let (pid, started) = (process::id().into(), clock::epoch_nanos(SystemTime::now()));
        let identity =
            Identity { run, pid, started, program: program(), base: base.to_owned(), buffers };
        FORK_HANDLER.register();
        let shared = SHARED.get_or_init(|| Self {
            memory,
            arena_start,
            identity,
            notes_end: Lock::new(size as u64),
            trouble,
        });
        shared.set(Word::Signature, u64::from_ne_bytes(SIGNATURE));
        shared.set(Word::ArenaSize, (size - arena_start) as u64);
        shared.note(|| Note::Identity(shared.identity.clone()).to_bytes());
        Ok(shared)
    }

    pub(crate) fn get() -> Option<&'static Self> {
        SHARED.get()
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    pub(crate) fn heads(&self) -> Area {
        self.memory.area(layout::HEADS..layout::STACKS)
    }

    pub(crate) fn stacks(&self) -> Area {
        self.memory.area(layout::STACKS..self.arena_start)
    }

    /// The arena's memory, which can be taken only once.
    pub(crate) fn arena(&self, size: usize) -> RawArea {
        self.memory.take_raw(size)
    }

    pub(crate) fn word(&self, word: Word) -> &'static AtomicU64 {
        self.memory.header(word)
    }

    fn set(&self, word: Word, value: u64) {
        self.word(word).store(value, Release);
    }

    /// Adds a [`Note`], which is only made if there is a file for it.
    pub(crate) fn note(&self, note: impl FnOnce() -> Vec<u8>) {
        let Some(file) = self.memory.file() else { return };
        let (bytes, mut end) = (note(), self.notes_end.lock());
        // A later type must not take the place of one that is missing.
        if *end != u64::MAX {
            let written = file.write_at(*end, &bytes).map_err(|cause| self.fail(cause));
            *end = written.map_or(u64::MAX, |()| *end + bytes.len() as u64);
        }
    }

    /// Says whether a recording on disk runs from now on.
    pub(crate) fn set_recording(&self, is_recording: bool) {
        self.note_clock();
        self.set(Word::IsRecording, is_recording.into());
        if is_recording {
            self.keep_named();
        }
    }

    /// Gives the file its name, and notices if that has been removed, which cannot be undone.
    pub(crate) fn keep_named(&self) {
        if let Some(Err(cause)) = self.memory.file().map(SharedFile::give_name) {
            self.fail(cause);
        }
    }

    pub(crate) fn note_chunk(&self, start: Moment) {
        self.set(Word::OpenChunk, start.epoch_nanos.cast_unsigned());
    }

    pub(crate) fn note_clock(&self) {
        let now = Moment::now();
        let origin = now.epoch_nanos - (now.ticks.0 as f64 * clock::nanos_per_tick()) as i64;
        self.set(Word::TicksPerSecond, clock::ticks_per_second().cast_unsigned());
        self.set(Word::TickOrigin, origin.cast_unsigned());
    }

    /// The process is ending in good order.
    pub(crate) fn remove(&self) -> Result<(), Error> {
        let removed = self.memory.file().map_or(Ok(()), SharedFile::remove);
        Error::of_removal(&self.identity.buffers, removed)
    }

    fn fail(&self, cause: io::Error) {
        self.set(Word::IsPartial, 1);
        self.trouble.get_or_init(|| Error::file("keep buffers in", &self.identity.buffers, cause));
    }

    /// Logs why the buffers are private, the first time that they are.
    pub(crate) fn warn_once(&self) {
        static WARNED: PerProcess<()> = PerProcess::new();
        if let Buffers::Private(Some(reason)) = buffers() {
            WARNED.get_or_init(|| warn(format!("a crash would lose the last events: {reason}")));
        }
    }
}

/// Where events wait for the recorder thread.
#[derive(Clone, Debug)]
pub enum Buffers {
    /// In this file, which outlives a crash.
    Shared(PathBuf),
    /// Some or all in private memory: for this reason, or because that was asked for.
    Private(Option<String>),
}

/// Where events wait, once the recorder has been started.
pub fn buffers() -> Buffers {
    let Some(shared) = Shared::get() else { return Buffers::Private(None) };
    let path = &shared.identity.buffers;
    match shared.trouble.get() {
        Some(trouble) => Buffers::Private(Some(trouble.to_string())),
        None if shared.word(Word::IsPartial).load(Relaxed) != 0 => {
            Buffers::Private(Some(format!("there is no room for {path:?} to grow")))
        }
        None if shared.memory.file().is_none() => Buffers::Private(None),
        None => Buffers::Shared(path.clone()),
    }
}

/// The executable, under the name that it had before it was replaced.
pub(crate) fn program() -> PathBuf {
    let path = env::current_exe().unwrap_or_default();
    path.to_str()
        .and_then(|text| text.strip_suffix(" (deleted)"))
        .map_or(path.clone(), PathBuf::from)
}
