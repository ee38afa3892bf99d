//! The events that these tests commit, and ways to account for them.

use std::io::BufReader;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use jfr::read::Reader;
use jfr::{Event, Recording};
use jfr_format::attach::{self, Client, Reply, Request};
use jfr_testing::{start, wait_until};

#[derive(Event)]
#[name("test.Item")]
#[stack_trace(false)]
pub(crate) struct Item<'a> {
    number: u64,
    text: &'a str,
}

pub(crate) const BUFFERS: &str = "../buffers";
pub(crate) const REPOSITORY: &str = "../repository";

/// Runs the calling test in a process of its own, with more configuration.
pub(crate) fn alone_with(configuration: &str, body: impl FnOnce()) {
    jfr_testing::isolated(&format!("framenames=symbols,{configuration}"), || {
        fs::create_dir(BUFFERS).unwrap();
        body();
    });
}

pub(crate) fn alone(body: impl FnOnce()) {
    alone_with(&format!("bufferpath={BUFFERS}"), body);
}

/// A recording of nothing but items, so that all that it loses are items.
pub(crate) fn of_items(options: &str) -> String {
    format!("settings=none,test.Item#enabled=true,{options}")
}

pub(crate) fn start_items(options: &str) -> Recording {
    start(&of_items(options))
}

/// Each takes about 1 kB.
pub(crate) fn commit(numbers: Range<u64>) {
    let text = "x".repeat(1000);
    numbers.for_each(|number| Item { number, text: &text }.commit());
}

/// Returns once the recorder has taken all that was committed.
pub(crate) fn drain(recording: &Recording) {
    recording.info().unwrap();
}

/// What a recording holds.
#[derive(Debug)]
pub(crate) struct Account {
    /// Sorted, and each is there once.
    pub(crate) written: Vec<u64>,
    pub(crate) lost: u64,
}

impl Account {
    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        let values = |name, field| -> Vec<u64> {
            let events = Reader::from_bytes(bytes).only([name]);
            events.map(|event| event.unwrap().get(field).unwrap()).collect()
        };
        let mut written = values("test.Item", "number");
        written.sort_unstable();
        assert!(written.is_sorted_by(|a, b| a < b), "an item is there twice");
        Self { written, lost: values("rust.EventsLost", "count").iter().sum() }
    }

    pub(crate) fn of(recording: &Recording) -> Self {
        Self::of_bytes(&bytes_of(recording))
    }

    pub(crate) fn total(&self) -> u64 {
        self.written.len() as u64 + self.lost
    }

    pub(crate) fn has(&self, mut numbers: Range<u64>) -> bool {
        numbers.all(|number| self.written.binary_search(&number).is_ok())
    }

    #[track_caller]
    pub(crate) fn assert_is(&self, numbers: Range<u64>) {
        assert_eq!((self.written.len(), self.lost), (numbers.clone().count(), 0));
        assert!(self.has(numbers));
    }
}

pub(crate) fn bytes_of(recording: &Recording) -> Vec<u8> {
    let mut bytes = Vec::new();
    recording.window().write_to(&mut bytes).unwrap();
    bytes
}

/// Sorted.
pub(crate) fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(all.map(|entry| entry.path()));
    paths.sort();
    paths
}

/// The files of the chunks in the repository, oldest first.
pub(crate) fn chunks() -> Vec<PathBuf> {
    let files = entries(REPOSITORY).into_iter().flat_map(entries);
    files.filter(|path| path.extension().is_some_and(|it| it == "jfr")).collect()
}

/// Waits until the repository has a chunk that is not among `old`.
pub(crate) fn wait_for_chunk_after(old: &[PathBuf]) {
    wait_until(|| chunks().iter().any(|chunk| !old.contains(chunk)));
}

pub(crate) fn own_socket() -> PathBuf {
    attach::socket_path(attach::FOLDER.as_ref(), process::id())
}

/// This process's answer to `JFR.check`.
pub(crate) fn check() -> String {
    jfr::init().unwrap();
    let mut stream = UnixStream::connect(own_socket()).unwrap();
    Request::write(&mut stream, Client::Rjfr, "JFR.check").unwrap();
    Reply::read(&mut BufReader::new(stream), &mut io::sink()).unwrap().outcome.unwrap()
}
