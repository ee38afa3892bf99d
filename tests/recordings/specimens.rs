//! The events that these tests commit, and ways to find them again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use jfr::read::Reader;
use jfr::{Dump, Event};

#[derive(Event)]
#[name("test.Item")]
#[stack_trace(false)]
pub(crate) struct Item<'a> {
    pub(crate) source: u32,
    pub(crate) number: u64,
    pub(crate) text: &'a str,
}

#[derive(Event)]
#[name("test.Detail")]
#[enabled(false)]
#[stack_trace(false)]
pub(crate) struct Detail {
    pub(crate) number: u64,
}

/// Runs the calling test in a process of its own.
pub(crate) fn alone(body: impl FnOnce()) {
    jfr_testing::isolated("framenames=symbols", body);
}

pub(crate) fn item(number: u64) -> Item<'static> {
    Item { source: 0, number, text: "" }
}

/// Commits items with a text of `size` bytes.
pub(crate) fn commit(numbers: Range<u64>, size: usize) {
    let text = "x".repeat(size);
    numbers.for_each(|number| Item { source: 0, number, text: &text }.commit());
}

pub(crate) fn bytes_of(dump: Dump) -> Vec<u8> {
    let mut bytes = Vec::new();
    let dumped = dump.write_to(&mut bytes).unwrap();
    assert_eq!((dumped.size(), dumped.path()), (bytes.len() as u64, None));
    assert!(dumped.trouble().is_none(), "{dumped:?}");
    bytes
}

pub(crate) fn events(bytes: &[u8], name: &str) -> Vec<jfr::read::Event> {
    Reader::from_bytes(bytes).only([name]).map(Result::unwrap).collect()
}

/// The field `number` of the events of one type, in file order.
pub(crate) fn numbers(bytes: &[u8], name: &str) -> Vec<u64> {
    events(bytes, name).iter().map(|event| event.get("number").unwrap()).collect()
}

pub(crate) fn items(dump: Dump) -> Vec<u64> {
    numbers(&bytes_of(dump), "test.Item")
}

pub(crate) fn items_in(file: impl AsRef<Path>) -> Vec<u64> {
    numbers(&fs::read(file).unwrap(), "test.Item")
}

/// The numbers of each source's items, which must have no gap and no repetition.
pub(crate) fn runs(bytes: &[u8]) -> BTreeMap<u32, Range<u64>> {
    let mut runs = BTreeMap::new();
    for event in events(bytes, "test.Item") {
        let (source, number) = (event.get("source").unwrap(), event.get("number").unwrap());
        let run = runs.entry(source).or_insert(number..number);
        assert_eq!(run.end, number, "in source {source}");
        run.end += 1;
    }
    runs
}

/// Sorted.
pub(crate) fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).map(name).collect();
    names.sort();
    names
}

/// A time well apart from all events before and after it.
pub(crate) fn pause() -> SystemTime {
    thread::sleep(Duration::from_millis(30));
    let time = SystemTime::now();
    thread::sleep(Duration::from_millis(30));
    time
}
