//! Recordings in gzip, zip and LZ4.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;

use flate2::write::{DeflateEncoder, GzEncoder};
use flate2::{Compression, Crc};
use jfr_format::read::{ErrorKind, Reader};
use lz4_flex::frame::FrameEncoder;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{numbered, numbers, read, seeded};

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn lz4(content: &[u8]) -> Vec<u8> {
    let mut encoder = FrameEncoder::new(Vec::new());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// A file in a zip archive: stored with its sizes in front, or deflated with them behind.
fn member(content: &[u8], deflated: bool) -> Vec<u8> {
    let mut data = content.to_vec();
    if deflated {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(content).unwrap();
        data = encoder.finish().unwrap();
    }
    let mut crc = Crc::new();
    crc.update(content);
    let sizes = [crc.sum(), data.len() as u32, content.len() as u32].map(u32::to_le_bytes).concat();
    let (mode, front, behind) = match deflated {
        true => (8, vec![0; 12], [b"PK\x07\x08", &sizes[..]].concat()),
        false => (0, sizes, Vec::new()),
    };
    let head = [20, 0, mode, 0, mode, 0, 0, 0, 0, 0];
    [b"PK\x03\x04", &head[..], &front, &[1, 0, 0, 0], b"x", &data, &behind].concat()
}

fn zip(members: &[Vec<u8>]) -> Vec<u8> {
    [&members.concat()[..], b"PK\x01\x02"].concat()
}

/// The events 1, 2 and 3 in two chunks, packed in each way.
fn packings() -> [Vec<u8>; 6] {
    let (first, second) = (numbered([1, 2]).bytes(), numbered([3]).bytes());
    let both = [&first[..], &second].concat();
    [
        gzip(&both),
        [gzip(&first), gzip(&second)].concat(),
        lz4(&both),
        [lz4(&first), lz4(&second)].concat(),
        zip(&[member(&both, true)]),
        zip(&[
            member(b"", true),
            member(&first, false),
            member(b"notes", true),
            member(&second, true),
        ]),
    ]
}

/// Gives a byte at a time, as a pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(buffer)
    }
}

#[test]
fn packed_recordings_read_like_plain_ones() {
    for bytes in packings() {
        for (found, error) in
            [numbers(Reader::from_bytes(&bytes)), numbers(Reader::new(Trickle(&bytes)))]
        {
            assert!(found == [1, 2, 3] && error.is_none(), "{found:?}, {error:?}");
        }
    }
}

#[test]
fn the_limit_on_a_chunk_holds_for_its_unpacked_size() {
    let plain = numbered([0; 10_000]).bytes();
    for bytes in [gzip(&plain), lz4(&plain), zip(&[member(&plain, true)])] {
        assert!(bytes.len() < 2000);
        let (_, error) = numbers(Reader::from_bytes(&bytes).max_chunk_size(2000));
        assert_eq!(error.unwrap().kind(), ErrorKind::TooLarge);
    }
}

#[test]
fn a_cut_gives_the_chunks_before_it_and_an_error() {
    let [_, gzip, _, lz4, _, zip] = packings();
    for bytes in [gzip, lz4, zip] {
        let (found, error) = numbers(Reader::from_bytes(&bytes[..bytes.len() - 60]));
        let error = error.unwrap();
        assert_eq!(
            (&found[..], error.kind(), error.chunk()),
            (&[1, 2][..], ErrorKind::Truncated, Some(2))
        );
    }
}

#[test]
fn a_wrong_checksum_is_reported() {
    let plain = numbered([1]).bytes();
    for (mut bytes, from_end) in [(gzip(&plain), 8), (zip(&[member(&plain, true)]), 16)] {
        *bytes.iter_mut().nth_back(from_end - 1).unwrap() ^= 1;
        let error = read(&bytes).1.unwrap();
        assert!(
            error.kind() == ErrorKind::Damaged && error.to_string().contains("checksum"),
            "{error}"
        );
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let changed = |at: usize, value| {
        let mut member = member(b"FLR\0", false);
        member[at] = value;
        zip(&[member])
    };
    for (bytes, expected) in [
        (gzip(b"<html>"), "not a flight recording"),
        (zip(&[member(b"notes", true)]), "holds no flight recording"),
        (changed(6, 1), "is encrypted"),
        (changed(8, 12), "another method than deflate"),
    ] {
        let error = read(&bytes).1.unwrap();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains(expected),
            "{error}"
        );
    }
}

#[test]
#[ignore = "needs JDK 25"]
fn the_archives_that_java_writes_are_read() {
    let home = std::env::var_os("JDK25_HOME").expect("JDK25_HOME says where JDK 25 is");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.jfr"), numbered([1, 2]).bytes()).unwrap();
    for flags in ["cf", "c0f"] {
        let mut jar = Command::new(Path::new(&home).join("bin/jar"));
        assert!(
            jar.args([flags, "a.zip", "a.jfr"]).current_dir(&folder).status().unwrap().success()
        );
        let (found, error) = numbers(Reader::open(folder.path().join("a.zip")).unwrap());
        assert!(found == [1, 2] && error.is_none(), "{found:?}, {error:?}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damage_to_packed_data_ends_in_at_most_one_error(which in 0..6_usize, at: Index, value: u8) {
        let mut bytes = packings()[which].clone();
        *at.get_mut(&mut bytes) = value;
        let (events, error) = read(&bytes);
        // LZ4 frames need not have a checksum.
        prop_assert!(events.len() == 3 || error.is_some() || matches!(which, 2 | 3));
    }
}
