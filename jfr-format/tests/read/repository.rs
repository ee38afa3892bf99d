//! Folders with a file for each chunk.

use std::fs;
use std::path::Path;

use jfr_format::header::Header;
use jfr_format::read::{ErrorKind, Reader};
use tempfile::{TempDir, tempdir};

use crate::{numbered, numbers};

/// Writes a chunk with the event `n`, which starts at that time too.
fn put(folder: &Path, name: &str, n: u8) {
    let mut chunk = numbered([n]);
    chunk.header.start_nanos = n.into();
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(name), chunk.bytes()).unwrap();
}

fn repository() -> TempDir {
    let folder = tempdir().unwrap();
    for (name, n) in [("c.jfr", 1), ("a.jfr", 2), ("b.JFR", 3), ("d.part", 4)] {
        put(folder.path(), name, n);
    }
    folder
}

#[track_caller]
fn sound(reader: Reader) -> Vec<u8> {
    let (found, error) = numbers(reader);
    assert!(error.is_none(), "{error:?}");
    found
}

#[test]
fn chunks_come_in_the_order_of_their_start() {
    let folder = repository();
    fs::write(folder.path().join("just-created.jfr"), "").unwrap();
    fs::create_dir(folder.path().join("folder.jfr")).unwrap();
    assert_eq!(sound(Reader::open(&folder).unwrap()), [1, 2, 3]);
}

#[test]
fn a_live_chunk_is_read_up_to_its_last_flush() {
    for state in [7, Header::UPDATING] {
        let folder = repository();
        let mut live = numbered([4]);
        let flushed = Header { state, ..live.header };
        live.event(20, &[5]).header = flushed;
        fs::write(folder.path().join("live.jfr"), live.bytes()).unwrap();
        assert_eq!(sound(Reader::open(&folder).unwrap()), [1, 2, 3, 4]);
    }
}

#[test]
fn a_chunk_that_expires_before_its_turn_is_left_out() {
    let folder = repository();
    let reader = Reader::open(&folder).unwrap();
    fs::remove_file(folder.path().join("a.jfr")).unwrap();
    assert_eq!(sound(reader), [1, 3]);
}

#[test]
fn a_bad_file_is_named_and_costs_no_other() {
    let folder = repository();
    let mut large = numbered([9; 1000]);
    large.header.start_nanos = 0;
    fs::write(folder.path().join("large.jfr"), large.bytes()).unwrap();
    let (found, error) = numbers(Reader::open(&folder).unwrap().max_chunk_size(1000));
    assert_eq!(found, [1, 2, 3]);
    assert!(error.unwrap().to_string().contains("large.jfr: chunk 1, offset 0"));
}

#[test]
fn the_base_folder_leads_to_its_only_process_and_lists_several() {
    let base = tempdir().unwrap();
    put(&base.path().join("other"), "a.jfr", 9);
    let error = Reader::open(&base).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().ends_with("holds no .jfr files"), "{error}");

    put(&base.path().join("2026_01_02_03_04_05_77"), "a.jfr", 1);
    assert_eq!(sound(Reader::open(&base).unwrap()), [1]);

    put(&base.path().join("2026_01_02_03_04_06_8"), "a.jfr", 2);
    let error = Reader::open(&base).unwrap_err().to_string();
    assert!(error.ends_with(": 2026_01_02_03_04_05_77, 2026_01_02_03_04_06_8"), "{error}");
}

#[test]
fn the_copy_of_its_header_in_a_later_flush_begins_no_chunk() {
    let mut live = numbered([1]);
    let flushed = Header { state: 7, ..live.header };
    let checkpoint = live.event(20, &[2]).len() as u64;
    let copy = Header { checkpoint, size: checkpoint + 70, ..flushed };
    live.event(1, &copy.to_bytes()).header = flushed;
    let bytes = live.bytes();

    for len in flushed.size as usize..=bytes.len() {
        let (found, error) = numbers(Reader::from_bytes(&bytes[..len]));
        assert!(found == [1] && error.is_none(), "{len}: {found:?}, {error:?}");
    }
    let (found, error) = numbers(Reader::from_bytes(&[bytes, numbered([3]).bytes()].concat()));
    assert!(found == [1, 3] && error.is_none(), "{found:?}, {error:?}");
}
