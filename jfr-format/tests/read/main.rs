//! Tests of the reader, through its public API.

mod cut;
mod damage;
mod deserialize;
mod fields;
mod filters;
mod limits;
#[cfg(feature = "decompress")]
mod packed;
mod repository;
mod samples;
mod time_order;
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

/// A chunk with one event for each number, in its field `n`.
fn numbered(numbers: impl IntoIterator<Item = u8>) -> jfr_testing::by_hand::Chunk {
    let mut chunk = jfr_testing::by_hand::Chunk::declaring(&["20 !E n:6"]);
    numbers.into_iter().for_each(|n| _ = chunk.event(20, &[n]));
    chunk
}

/// The field `n` of each event, and the error.
fn numbers(mut items: impl Iterator<Item = Result<Event, Error>>) -> (Vec<u8>, Option<Error>) {
    let mut numbers = Vec::new();
    let error = items.find_map(|item| item.map(|e| numbers.push(e.get("n").unwrap())).err());
    assert!(items.next().is_none(), "an item follows {error:?}");
    (numbers, error)
}

#[test]
#[cfg(not(feature = "decompress"))]
fn a_packed_input_names_the_feature_that_reads_it() {
    let error = read(b"\x1f\x8b\x08").1.unwrap().to_string();
    assert!(error.contains("gzip") && error.contains("feature `decompress`"), "{error}");
}
