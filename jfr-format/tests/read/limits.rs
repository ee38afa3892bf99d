//! Sizes and counts that lie, and types and constants that refer to themselves.

use jfr_format::read::{ErrorKind, Reader, Struct, Value};
use jfr_format::write::{Payload, TypeId};
use jfr_testing::by_hand::{Chunk, STRING, Tree};

use crate::{events, read};

#[track_caller]
fn assert_refused(chunk: &Chunk, reason: &str) {
    let (events, error) = read(&chunk.bytes());
    let error = error.unwrap().to_string();
    assert!(events.is_empty() && error.contains(reason), "{events:?}, {error}");
}

#[test]
fn a_chunk_may_be_as_large_as_the_limit_and_no_larger() {
    let mut chunk = Chunk::declaring(&["20 !E n:4"]);
    let bytes = chunk.event(20, &[1]).bytes();
    let first = |limit| Reader::from_bytes(&bytes).max_chunk_size(limit).next().unwrap();
    assert!(first(bytes.len() as u64).is_ok());
    assert_eq!(first(bytes.len() as u64 - 1).unwrap_err().kind(), ErrorKind::TooLarge);

    chunk.header.size = (1 << 30) + 1;
    assert_refused(&chunk, "the limit is 1073741824");
}

#[test]
fn a_claimed_size_is_not_allocated() {
    let mut chunk = Chunk::declaring(&[]);
    chunk.header.size = 1 << 30;
    let read = jfr_format::raw::Source::new(&chunk.bytes()[..], None).next();
    assert!(read.unwrap().unwrap().into_parts().0.capacity() < 17 << 20);
}

#[test]
fn a_count_cannot_exceed_the_bytes_that_follow() {
    let mut count = Payload::default();
    count.varint(u64::MAX >> 1);
    for (field, tag) in [("a:4[]", &[][..]), ("a:2", &[3]), ("a:2", &[4])] {
        let mut chunk = Chunk::declaring(&[&format!("20 !E {field}")]);
        assert_refused(chunk.event(20, &[tag, count.as_bytes()].concat()), "past the end");
    }
    let metadata = Payload::begin(TypeId(0), 0).raw(&[0, 1]).raw(count.as_bytes()).to_record();
    assert_refused(&Chunk::new(&metadata), "past the end");
}

#[test]
fn structs_nest_32_deep_and_no_deeper() {
    let nested = |depth| {
        let mut chunk = Chunk::declaring(&["20 !E all:21[]", "21 Node all:21[]"]);
        chunk.event(20, &[vec![1; depth], vec![0]].concat()).clone()
    };
    assert_eq!(events(&nested(32).bytes()).len(), 1);
    assert_refused(&nested(33), "nested deeper");
}

#[test]
fn a_type_that_holds_itself_or_nothing_has_no_values() {
    let mut chunk = Chunk::declaring(&["20 !E a:21", "21 Twice a:21 b:21"]);
    assert_refused(chunk.event(20, &[0]), "nested deeper");
    let mut chunk = Chunk::declaring(&["20 !E a:21[]", "21 Empty"]);
    assert_refused(chunk.event(20, &[1, 0]), "does not describe");
}

#[test]
fn a_constant_that_holds_itself_is_followed_only_as_far_as_asked() {
    let mut chunk = Chunk::declaring(&["20 !E group:*21", "21 Group parent:*21 n:4"]);
    let event = events(&chunk.constant(21, 1, &[1, 7]).event(20, &[1]).bytes()).remove(0);
    assert_eq!(event.get::<u8>("group.parent.parent.n").unwrap(), 7);
    assert_eq!(format!("{:?}", event.get::<Struct>("group").unwrap()), "Group { .. }");
}

#[test]
fn a_constant_that_stands_for_itself_is_null() {
    let mut chunk = Chunk::declaring(&["20 !E text:2 simple:*21", "21 =Same it:*21"]);
    chunk.constant(STRING, 1, &[2, 1]).constant(21, 1, &[1]).event(20, &[2, 1, 1]);
    let event = events(&chunk.bytes()).remove(0);
    let values: Vec<_> = event.fields().map(|(_, value)| value).collect();
    assert!(matches!(values[..], [Value::Null, Value::Null]));
}

#[test]
fn checkpoints_in_a_circle_are_a_broken_chain() {
    let link = |delta| Payload::begin(TypeId(1), 0).long(0).long(delta).raw(&[1, 0]).to_record();
    let mut chunk = Chunk::declaring(&[]);
    chunk.checkpoint(|_| link(link(1).len() as i64)).checkpoint(link);
    assert_refused(&chunk, "chain of checkpoints");
}

#[test]
fn metadata_cannot_nest_or_unpack_without_end() {
    let mut deep = Tree::default();
    (0..100_000).for_each(|_| deep.open("root", &[], 1));
    assert_refused(&Chunk::new(&deep.to_record()), "nested deeper");

    let (mut wide, long) = (Tree::default(), "x".repeat(10_000));
    wide.open("root", &[("name", &*long); 1000], 0);
    assert_refused(&Chunk::new(&wide.to_record()), "unpacks to more");
}
