//! Errors to count, and ways to find them again.

use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use jfr::read::Event;
use jfr_testing::record;

/// Runs the calling test in a process of its own, since a recording sees every thread's errors.
pub(crate) fn alone(body: impl FnOnce()) {
    jfr_testing::isolated("framenames=off", body);
}

/// Has this many errors of type `str`, at the caller's site.
#[track_caller]
pub(crate) fn fail(message: &str, times: u64) {
    for _ in 0..times {
        jfr::errors::record(message);
    }
}

pub(crate) fn of_type(events: &[Event], name: &str) -> Vec<Event> {
    events.iter().filter(|event| event.name() == name).cloned().collect()
}

/// The events of one type in a recording that lasts as long as `run`.
pub(crate) fn recorded(name: &str, options: &str, run: impl FnOnce()) -> Vec<Event> {
    of_type(&record(options, run), name)
}

/// Every error of `run`, as a sample.
pub(crate) fn captured(run: impl FnOnce()) -> Vec<Event> {
    of_type(&jfr::test::capture(run), "rust.Error")
}

/// One field of each event, as text.
pub(crate) fn texts(events: &[Event], field: &str) -> Vec<String> {
    let text = |event: &Event| event.get::<Option<String>>(field).unwrap();
    events.iter().map(|event| text(event).unwrap_or("null".to_owned())).collect()
}

pub(crate) fn sum(events: &[Event], field: &str) -> u64 {
    events.iter().map(|event| event.get::<u64>(field).unwrap()).sum()
}

/// What the statistics add up to for each site, in the order of the source.
pub(crate) fn counts(events: &[Event]) -> Vec<u64> {
    let mut sites = BTreeMap::new();
    for event in of_type(events, "rust.ErrorStatistics") {
        let site = (place_of(&event), event.get::<String>("type").unwrap());
        *sites.entry(site).or_insert(0) += event.get::<u64>("count").unwrap();
    }
    sites.into_values().collect()
}

/// The file, line and column of its `location`.
fn place_of(event: &Event) -> (String, usize, usize) {
    let location: String = event.get("location").unwrap();
    let [column, line, file] = Vec::from_iter(location.rsplitn(3, ':')).try_into().unwrap();
    (file.to_owned(), line.parse().unwrap(), column.parse().unwrap())
}

/// The source from each event's `location` to the end of that line.
pub(crate) fn sources(events: &[Event]) -> Vec<String> {
    let source = |event| {
        let (file, line, column) = place_of(event);
        let text = std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR")));
        text.unwrap().lines().nth(line - 1).unwrap()[column - 1..].to_owned()
    };
    events.iter().map(source).collect()
}

pub(crate) fn finish<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("it waits"),
    }
}
