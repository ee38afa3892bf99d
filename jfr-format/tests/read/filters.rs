//! Choosing event types, and going by chunks.

use jfr_format::read::{Error, Event, Reader};
use jfr_testing::by_hand::Chunk;

/// Events numbered from 1. The ids of A and B share their low byte, and swap in the second chunk.
fn recording() -> Vec<u8> {
    let mut first = Chunk::declaring(&["20 !A n:4", "276 !B n:4", "21 !Unused", "22 Data n:4"]);
    first.event(20, &[1]).event(276, &[2]).event(99, &[0]).event(22, &[0]).event(20, &[3]);
    let mut second = Chunk::declaring(&["276 !A n:4", "20 !B n:4"]);
    second.event(20, &[4]).event(276, &[5]);
    [first.bytes(), second.bytes()].concat()
}

fn numbers(events: impl Iterator<Item = Result<Event, Error>>) -> Vec<u8> {
    events.map(|event| event.unwrap().get("n").unwrap()).collect()
}

#[test]
fn records_of_no_event_type_are_stepped_over() {
    assert_eq!(numbers(Reader::from_bytes(&recording())), [1, 2, 3, 4, 5]);
}

#[test]
fn types_are_chosen_by_name_in_each_chunk() {
    assert_eq!(numbers(Reader::from_bytes(&recording()).only(["A"])), [1, 3, 5]);
    assert_eq!(numbers(Reader::from_bytes(&recording()).only(["C"])), [0; 0]);
}

#[test]
fn chunks_that_repeat_their_types_read_like_the_first() {
    let mut chunk = Chunk::declaring(&["20 !A n:4"]);
    let bytes = [chunk.event(20, &[8]).bytes(), chunk.event(20, &[9]).bytes(), recording()];
    assert_eq!(numbers(Reader::from_bytes(&bytes.concat()).only(["A"])), [8, 8, 9, 1, 3, 5]);
}

#[test]
fn each_filter_narrows_the_choice_from_then_on() {
    let bytes = recording();
    let mut reader = Reader::from_bytes(&bytes).only(["A", "B"]);
    assert_eq!(numbers(reader.by_ref().take(1)), [1]);
    assert_eq!(numbers(reader.only_where(|each| each.name() != "A")), [2, 4]);
}

#[test]
fn events_that_are_left_out_are_not_decoded() {
    let mut chunk = Chunk::declaring(&["20 !A n:4", "21 !Broken text:2"]);
    chunk.event(21, &[9, 9]).event(20, &[1]);
    assert_eq!(numbers(Reader::from_bytes(&chunk.bytes()).only(["A"])), [1]);
}

#[test]
fn a_chunk_has_its_types_and_can_be_read_on_another_thread() {
    let chunk = Reader::from_bytes(&recording()).chunks().next().unwrap().unwrap();
    let names: Vec<_> = chunk.event_types().map(|each| each.name()).collect();
    assert_eq!(names, ["A", "B", "Unused"]);
    assert!(chunk.event_type("Unused").is_some() && chunk.is_finished());
    let worker = std::thread::spawn(move || numbers(chunk.events_where(|each| each.name() == "A")));
    assert_eq!(worker.join().unwrap(), [1, 3]);
}
