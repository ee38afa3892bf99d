//! Events sorted by their end, within a chunk and across its borders.

use std::io::Cursor;

use jfr_annotations::{EventSpec, FieldSpec};
use jfr_format::read::{ErrorKind, EventType, Reader, TimeUnit, Unit};
use jfr_format::write::{TypeId, metadata_record};
use jfr_testing::by_hand::Chunk;
use proptest::prelude::*;

use crate::{numbers, seeded};

/// A chunk for each list of starts and durations. The events are numbered from 0, in file order.
fn recording(chunks: &[impl AsRef<[(u8, u8)]>]) -> Vec<u8> {
    let fields = [
        ("startTime", Some(Unit::Timestamp(TimeUnit::Ticks))),
        ("duration", Some(Unit::Timespan(TimeUnit::Ticks))),
        ("n", None),
    ];
    let fields = fields.map(|(name, unit)| {
        FieldSpec { name: name.into(), type_name: "long".into(), unit, ..Default::default() }.into()
    });
    let spec = EventSpec { name: "demo.Span".into(), fields: fields.into(), ..Default::default() };
    let metadata = metadata_record([EventType::from(spec)].iter(), 0);

    let (mut bytes, mut numbers) = (Vec::new(), 0..);
    for spans in chunks {
        let mut chunk = Chunk::new(&metadata);
        for (&(start, duration), n) in spans.as_ref().iter().zip(&mut numbers) {
            chunk.event(TypeId::of_event(0).0.into(), &[start, duration, n]);
        }
        bytes.extend(chunk.bytes());
    }
    bytes
}

fn sorted(bytes: &[u8]) -> Vec<u8> {
    let (found, error) = numbers(Reader::from_bytes(bytes).in_time_order());
    assert!(error.is_none(), "{error:?}");
    found
}

#[test]
fn a_long_event_comes_where_it_ended() {
    assert_eq!(sorted(&recording(&[[(1, 9), (5, 0), (2, 3)]])), [1, 2, 0]);
}

#[test]
fn an_event_two_chunks_late_is_not_lost() {
    assert_eq!(sorted(&recording(&[[(5, 0)], [(6, 0)], [(1, 0)]])), [0, 2, 1]);
}

#[test]
fn a_reader_that_has_begun_sorts_the_rest_and_ends_with_its_error() {
    let bytes = [&recording(&[[(9, 0), (8, 0), (7, 0)]])[..], b"FLR"].concat();
    let mut reader = Reader::from_bytes(&bytes);
    reader.next();
    let (found, error) = numbers(reader.in_time_order());
    assert_eq!((found, error.unwrap().kind()), (vec![2, 1], ErrorKind::Truncated));
}

#[test]
fn no_more_than_two_chunks_are_read_ahead() {
    let chunks = (0..100).map(|start| [(start, 0)]).collect::<Vec<_>>();
    let mut input = Cursor::new(recording(&chunks));
    Reader::new(&mut input).in_time_order().next().unwrap().unwrap();
    let (chunk, buffer) = (input.get_ref().len() as u64 / 100, 8 << 10);
    assert!(input.position() <= 2 * chunk + buffer, "{}", input.position());
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_order_is_exact_where_only_neighbours_overlap(
        mut chunks in prop::collection::vec(prop::collection::vec((0..10_u8, 0..11_u8), 0..9), 1..8),
    ) {
        for (index, spans) in chunks.iter_mut().enumerate() {
            spans.iter_mut().for_each(|(start, _)| *start += 10 * index as u8);
        }
        let spans = chunks.concat();
        let mut expected: Vec<_> = (0..spans.len() as u8).collect();
        expected.sort_by_key(|&n| spans[usize::from(n)].0 + spans[usize::from(n)].1);
        prop_assert_eq!(sorted(&recording(&chunks)), expected);
    }
}
