//! Inputs that are damaged, unfinished or no recordings.

use std::io::{self, Read};

use jfr_format::header::Header;
use jfr_format::read::{ErrorKind, Reader};
use jfr_testing::by_hand::{Chunk, STRING};

use crate::{events, read};

fn chunk_with(number: u8) -> Chunk {
    let mut chunk = Chunk::declaring(&["20 !E n:4 text:2"]);
    chunk.event(20, &[number, 2, 1]).constant(STRING, 1, b"\x03\x02hi");
    chunk
}

/// The numbers of the events, and the kind, chunk and offset of the error.
fn outcome(bytes: &[u8]) -> (Vec<u8>, Option<(ErrorKind, u64, usize)>) {
    let (events, error) = read(bytes);
    let error = error.map(|e| (e.kind(), e.chunk().unwrap(), e.offset().unwrap() as usize));
    (events.iter().map(|event| event.get("n").unwrap()).collect(), error)
}

#[test]
fn a_damaged_event_costs_only_itself() {
    for fields in [&[2][..], &[2, 6, 0], &[2, 3, 100], &[2, 4, 1, 0x80]] {
        let mut chunk = chunk_with(1);
        let at = chunk.len();
        chunk.event(20, fields).event(20, &[3, 0]);
        assert_eq!(outcome(&chunk.bytes()), (vec![1, 3], Some((ErrorKind::Damaged, 1, at))));
    }
}

#[test]
fn after_an_impossible_size_reading_resumes_at_the_next_checkpoint() {
    let mut chunk = chunk_with(1);
    let at = chunk.len();
    chunk.add(&[0; 5]).constant(STRING, 2, &[1]).event(20, &[2, 0]).add(&[0xff; 9]);
    assert_eq!(outcome(&chunk.bytes()), (vec![1, 2], Some((ErrorKind::Damaged, 1, at))));
}

#[test]
fn types_and_constants_are_found_where_the_header_misleads() {
    for offset in [1, 70, u64::MAX] {
        let mut chunk = chunk_with(1);
        (chunk.header.metadata, chunk.header.checkpoint) = (offset, offset);
        let (events, error) = read(&chunk.bytes());
        assert_eq!(events[0].get::<String>("text").unwrap(), "hi");
        assert_eq!(error.unwrap().kind(), ErrorKind::Damaged);
    }
}

#[test]
fn a_cut_chunk_keeps_the_constants_of_its_earlier_flushes() {
    let mut chunk = chunk_with(1);
    chunk.event(20, &[2, 2, 2]).constant(STRING, 2, b"\x03\x04lost");
    let (events, error) = read(&chunk.bytes()[..chunk.len() - 1]);
    let texts: Vec<Option<String>> = events.iter().map(|e| e.get("text").unwrap()).collect();
    assert_eq!(texts, [Some("hi".to_owned()), None]);
    assert_eq!(error.unwrap().kind(), ErrorKind::Truncated);
}

#[test]
fn a_cut_at_any_byte_is_reported_there() {
    let bytes = chunk_with(1).bytes();
    for cut in 1..bytes.len() {
        assert_eq!(outcome(&bytes[..cut]).1, Some((ErrorKind::Truncated, 1, cut)));
    }
}

#[test]
fn stray_bytes_do_not_hide_the_next_chunk() {
    let (first, second) = (chunk_with(1).bytes(), chunk_with(2).bytes());
    let error = Some((ErrorKind::Damaged, 2, first.len()));
    for len in 1..150 {
        let stray = vec![b'\n'; len];
        assert_eq!(outcome(&[&first[..], &stray].concat()), (vec![1], error));
        assert_eq!(outcome(&[&first[..], &stray, &second].concat()), (vec![1, 2], error));
    }
}

#[test]
fn a_live_chunk_reads_up_to_its_last_flush() {
    for state in [1, 254, Header::UPDATING] {
        let mut chunk = chunk_with(1);
        let flushed = Header { state, ..chunk.header };
        chunk.event(20, &[2, 0]).add(&[40, 20]).header = flushed;
        let live = chunk.bytes();
        assert_eq!(outcome(&live), (vec![1], None));
        assert!(!Reader::from_bytes(&live).chunks().next().unwrap().unwrap().is_finished());
        assert_eq!(outcome(&[live, chunk_with(3).bytes()].concat()), (vec![1, 3], None));
    }
}

#[test]
fn a_live_chunk_is_empty_before_its_first_flush() {
    for size in [0, Header::LEN as u64] {
        let mut chunk = chunk_with(1);
        chunk.header = Header { size, metadata: 0, checkpoint: 0, state: 1, ..chunk.header };
        assert_eq!(events(&chunk.bytes()).len(), 0);
    }
}

#[test]
fn what_is_no_recording_is_named() {
    let old = Header { version: (0, 9), ..chunk_with(1).header }.to_bytes();
    for (bytes, expected) in [
        (&old[..], "format 0.9, that of Oracle JDK 7 and 8, cannot be read"),
        (b"", "the input is empty"),
        (b"<html>", "not a flight recording"),
    ] {
        let error = read(bytes).1.unwrap();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn an_error_names_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cut.jfr");
    let missing = Reader::open(&path).unwrap_err();
    assert_eq!(missing.io_error().unwrap().kind(), io::ErrorKind::NotFound);
    assert!(missing.to_string().starts_with(path.to_str().unwrap()));

    std::fs::write(&path, b"FLR\0").unwrap();
    let error = Reader::open(&path).unwrap().next().unwrap().unwrap_err();
    let expected = "chunk 1, offset 4: the input ends inside a chunk's header";
    assert_eq!(error.to_string(), format!("{}: {expected}", path.display()));
}

#[test]
fn a_failing_input_gives_what_came_before() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
    }
    let bytes = chunk_with(1).bytes();
    let items: Vec<_> = Reader::new(bytes[..bytes.len() - 1].chain(Failing)).collect();
    assert!(matches!(&items[..], [Ok(_), Err(error)] if error.kind() == ErrorKind::Io));
}
