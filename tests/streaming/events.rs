//! The event types that these tests share.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use jfr::{Event, read};

/// Far longer than anything should take.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Event)]
#[name("test.Step")]
#[stack_trace(false)]
pub(crate) struct Step {
    pub(crate) number: u64,
}

#[derive(Event)]
#[name("other.Note")]
#[enabled(false)]
pub(crate) struct Note<'a> {
    pub(crate) text: &'a str,
}

pub(crate) fn step(number: u64) {
    Step { number }.commit();
}

pub(crate) fn steps(numbers: Range<u64>) {
    numbers.for_each(step);
}

/// Commits each number below `count` once, from four threads.
pub(crate) fn load(count: u64) {
    thread::scope(|scope| {
        for first in 0..4 {
            scope.spawn(move || (first..count).step_by(4).for_each(step));
        }
    });
}

pub(crate) fn number(event: &read::Event) -> u64 {
    event.get("number").unwrap()
}

#[track_caller]
pub(crate) fn assert_each_once(numbers: impl IntoIterator<Item = u64>, expected: Range<u64>) {
    let mut numbers: Vec<_> = numbers.into_iter().collect();
    numbers.sort_unstable();
    let found = (numbers.len(), numbers.first(), numbers.last());
    assert!(numbers.iter().copied().eq(expected), "count, first and last: {found:?}");
}

/// Whether it is not one of those that every recording has.
pub(crate) fn is_own(name: &str) -> bool {
    name == "jdk.Shutdown" || !(name.starts_with("jdk.") || name.starts_with("rust."))
}
