//! The event types that these tests share, and what a recording says of them.

use jfr::Event;
use jfr_format::read;

#[derive(Event)]
#[name("test.Step")]
#[stack_trace(false)]
pub(crate) struct Step {
    pub(crate) number: u64,
}

pub(crate) fn step(number: u64) {
    Step { number }.commit();
}

#[derive(Event)]
#[name("test.Note")]
#[stack_trace(false)]
pub(crate) struct Note<'a> {
    pub(crate) text: &'a str,
}

pub(crate) fn named<'a>(
    events: &'a [read::Event],
    name: &'a str,
) -> impl Iterator<Item = &'a read::Event> {
    events.iter().filter(move |event| event.name() == name)
}

pub(crate) fn number(event: &read::Event) -> u64 {
    event.get("number").unwrap()
}

/// The numbers of the [`Step`]s, in the file's order.
pub(crate) fn steps(events: &[read::Event]) -> Vec<u64> {
    named(events, "test.Step").map(number).collect()
}

pub(crate) fn lost(events: &[read::Event]) -> u64 {
    named(events, "rust.EventsLost").map(|event| event.get::<u64>("count").unwrap()).sum()
}
