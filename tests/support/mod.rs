//! Records what a piece of code commits, and reads it back.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod wait;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jfr::RecordingBuilder;
use jfr_format::read::{Event, Reader};

pub(crate) use self::wait::{wait_for, wait_until};

/// The recorder serves the whole process, so tests that use it take turns.
pub(crate) fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The events of a recording with these options that lasts as long as `run`.
pub(crate) fn record(options: &str, run: impl FnOnce()) -> Vec<Event> {
    let _turn = take_turn();
    let recording = start(options);
    run();
    recording.stop().unwrap();
    dump(&recording)
}

pub(crate) fn start(options: &str) -> jfr::Recording {
    options.parse::<RecordingBuilder>().unwrap().start().unwrap()
}

pub(crate) fn dump(recording: &jfr::Recording) -> Vec<Event> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.jfr");
    recording.dump(&path).unwrap();
    read(&path)
}

pub(crate) fn read(path: &Path) -> Vec<Event> {
    Reader::open(path).unwrap().collect::<Result<_, _>>().unwrap()
}
