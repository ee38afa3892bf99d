//! What is left of a chunk that is rewritten with some of its events.

use jfr_format::cut::Cut;
use jfr_format::header::Header;
use jfr_format::raw::Record;
use jfr_format::read::{ErrorKind, Event, Reader};
use jfr_format::write::Payload;
use jfr_testing::by_hand::{Chunk, STRING, declare};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{events, read, seeded};

const CLASSES: [&str; 4] = [
    "20 !Kept text:2 link:11",
    "21 !Removed text:2 link:11",
    "10 Node name:2 next:*10",
    "11 Link nodes:*10[]",
];
const NODE: u64 = 10;
const KEPT: u64 = 20;
const REMOVED: u64 = 21;

fn text(text: &str) -> Vec<u8> {
    Payload::default().string(text).as_bytes().to_vec()
}

fn node(name: &str, next: u64) -> Vec<u8> {
    Payload::default().string(name).varint(next).as_bytes().to_vec()
}

fn is_kept(event: &Event) -> bool {
    event.name() == "Kept"
}

fn cut(bytes: &[u8]) -> Option<Cut> {
    Cut::new(&Reader::from_bytes(bytes).chunks().next()?.ok()?, is_kept)
}

fn bytes(cut: &Cut) -> Vec<u8> {
    let mut bytes = Vec::new();
    cut.write_to(&mut bytes).unwrap();
    bytes
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// A chunk that has "secret" in every place where a chunk can hide something.
fn full_of_secrets() -> Vec<u8> {
    let mut chunk = Chunk::declaring(&["30 !secret.Stale"]);
    chunk.header.metadata = chunk.len() as u64;
    let mut metadata = &declare(&CLASSES)[..];
    jfr_format::varint::take(&mut metadata).unwrap();
    chunk.add(&Payload::default().raw(metadata).raw(b"secret surplus").to_record());

    chunk.constant(STRING, 1, &text("pooled")).constant(STRING, 2, &text("secret string"));
    chunk.constant(STRING, 3, &text("in a node")).constant(STRING, 1, &text("secret duplicate"));
    chunk.constant(NODE, 1, &node("circle", 2)).constant(NODE, 2, &[2, 3, 1]);
    chunk.constant(NODE, 3, &node("secret circle", 3)).constant(NODE, 4, &node("secret parent", 1));
    chunk.event(KEPT, b"\x02\x01\x02\x01\x09secret surplus").event(REMOVED, &[2, 2, 2, 3, 4]);
    chunk.event(REMOVED, &[text("secret field"), vec![0]].concat()).event(99, b"secret unknown");
    chunk.event(Record::CHECKPOINT, b"secret off the chain");
    chunk.header.state = 7;
    [&chunk.bytes()[..], b"secret past the flush"].concat()
}

#[test]
fn only_what_a_kept_event_reaches_is_left() {
    let old = full_of_secrets();
    let new = bytes(&cut(&old).unwrap());
    assert!(!holds(&new, "secret"), "{}", new.escape_ascii());
    assert!(["pooled", "circle", "in a node"].iter().all(|text| holds(&new, text)));
    assert_eq!(format!("{:?}", events(&new)), format!("{:?}", &events(&old)[..1]));
    assert_eq!(new[Header::STATE_AT], Header::FINISHED);
}

#[test]
fn a_pool_that_nothing_reaches_is_not_written() {
    let mut chunk = Chunk::declaring(&CLASSES);
    chunk.constant(NODE, 1, &node("a", 0)).event(REMOVED, &[0, 1, 1]).event(KEPT, &[0, 1, 2]);
    let new = bytes(&cut(&chunk.bytes()).unwrap());
    let chunk = Reader::from_bytes(&new).chunks().next().unwrap().unwrap();
    let [checkpoint] = chunk.raw().checkpoints() else { panic!("not one checkpoint") };
    assert_eq!(new[checkpoint.pools..checkpoint.record.end()], [0]);
}

#[test]
fn a_long_chain_of_constants_needs_no_stack() {
    let mut chunk = Chunk::declaring(&CLASSES);
    for key in 1..50_000 {
        chunk.constant(NODE, key, &node("", key + 1));
    }
    chunk.constant(NODE, 50_000, &node("the end", 0)).event(KEPT, &[0, 1, 1]);
    assert!(holds(&bytes(&cut(&chunk.bytes()).unwrap()), "the end"));
}

#[test]
fn a_damaged_event_is_left_out_and_reported() {
    let mut chunk = Chunk::declaring(&CLASSES);
    chunk.event(KEPT, b"\x03\x7fsecret").event(KEPT, &[1, 0]);
    let cut = cut(&chunk.bytes()).unwrap();
    assert_eq!(events(&bytes(&cut)).len(), 1);
    assert!(!holds(&bytes(&cut), "secret"));
    assert_eq!(cut.damage.unwrap().kind(), ErrorKind::Damaged);
}

#[test]
fn a_live_chunk_before_its_first_flush_gives_none() {
    let mut chunk = Chunk::new(&[]);
    (chunk.header.state, chunk.header.metadata) = (1, 0);
    assert!(cut(&chunk.bytes()).is_none());
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_damage_leaves_a_sound_chunk_that_a_second_cut_does_not_change(
        changes in vec((any::<prop::sample::Index>(), any::<u8>()), 0..4),
    ) {
        let mut old = full_of_secrets();
        for (place, byte) in changes {
            *place.get_mut(&mut old) = byte;
        }
        if let Some(first) = cut(&old) {
            let new = bytes(&first);
            let kept = read(&old).0.into_iter().filter(is_kept).collect::<Vec<_>>();
            prop_assert_eq!(format!("{:?}", events(&new)), format!("{kept:?}"));
            prop_assert_eq!(bytes(&cut(&new).unwrap()), new);
        }
    }
}
