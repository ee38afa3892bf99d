//! Our follower, on files in states that a producer passes through or dies in.

use std::fs;
use std::path::Path;

use jfr::read::{ErrorKind, Follower};
use jfr_format::header::Header;
use jfr_testing::{isolated, start};

use crate::events::{number, step};

/// Two chunks in a row, with the steps 0 and 1. The second is marked as the last.
fn two_chunks() -> [Vec<u8>; 2] {
    let recording = start("");
    step(0);
    recording.dump("two.jfr").unwrap();
    step(1);
    recording.dump("two.jfr").unwrap();
    let mut first = fs::read("two.jfr").unwrap();
    let size = Header::from_bytes(first.first_chunk().unwrap()).unwrap().size;
    let mut second = first.split_off(size as usize);
    second[Header::LEN - 1] |= Header::FINAL;
    fs::create_dir("chunks").unwrap();
    [first, second]
}

fn put(name: &str, chunk: &[u8], state: u8) {
    let mut bytes = chunk.to_vec();
    bytes[Header::STATE_AT] = state;
    fs::write(Path::new("chunks").join(name), bytes).unwrap();
}

fn follow() -> Follower {
    Follower::open("chunks").unwrap().only(["test.Step"])
}

fn news(follower: &mut Follower) -> Vec<Result<u64, ErrorKind>> {
    follower.poll().map(|it| it.map(|event| number(&event)).map_err(|error| error.kind())).collect()
}

#[test]
fn a_header_counts_only_once_it_is_written_and_not_being_updated() {
    isolated("", || {
        let [first, _] = two_chunks();
        let mut follower = follow();
        fs::write("chunks/a.jfr", "").unwrap();
        assert_eq!(news(&mut follower), []);
        put("a.jfr", &first, Header::UPDATING);
        assert_eq!(news(&mut follower), []);
        put("a.jfr", &first, 2);
        assert_eq!(news(&mut follower), [Ok(0)]);
        put("a.jfr", &first, Header::FINISHED);
        assert_eq!(news(&mut follower), []);
        assert!(!follower.has_ended());
    });
}

#[test]
fn a_chunk_that_was_never_finished_is_left_for_a_later_one_whatever_its_name() {
    isolated("", || {
        let [first, second] = two_chunks();
        for state in [2, Header::UPDATING] {
            put("b.jfr", &first, state);
            put("a.jfr", &second, Header::FINISHED);
            let mut follower = follow().from_start();
            assert_eq!(news(&mut follower), [Ok(0), Ok(1)]);
            assert!(follower.has_ended());
        }
    });
}

#[test]
fn foreign_and_cut_files_are_reported_once_and_passed() {
    isolated("", || {
        let [first, second] = two_chunks();
        fs::write("chunks/a.jfr", [b'x'; 100]).unwrap();
        put("b.jfr", &first[..first.len() - 1], Header::FINISHED);
        put("c.jfr", &second, Header::FINISHED);
        let mut follower = follow().from_start();
        let expected = [Err(ErrorKind::Unsupported), Ok(0), Err(ErrorKind::Truncated), Ok(1)];
        assert_eq!(news(&mut follower), expected);
    });
}

#[test]
fn a_folder_that_does_not_exist_is_named() {
    let error = Follower::open("no-such-folder").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.to_string().starts_with("no-such-folder: "), "{error}");
}
