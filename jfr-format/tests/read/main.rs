//! Tests of the reader, through its public API.

mod by_hand;
mod cut;
mod damage;
mod fields;
mod filters;
mod limits;
mod samples;
mod written;

use jfr_format::read::{Error, Event, Reader};
use proptest::test_runner::{Config, RngSeed};

/// The events of a recording and its error, which is checked to be the last item.
fn read(bytes: &[u8]) -> (Vec<Event>, Option<Error>) {
    let mut reader = Reader::from_bytes(bytes);
    let mut events = Vec::new();
    let error = reader.find_map(|item| item.map(|event| events.push(event)).err());
    assert!(reader.next().is_none(), "an item follows {error:?}");
    (events, error)
}

/// The events of a sound recording.
fn events(bytes: &[u8]) -> Vec<Event> {
    Reader::from_bytes(bytes).map(Result::unwrap).collect()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
