//! When files appear, what is in them, and who may read them.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use jfr::Event;
use jfr_testing::{dump, isolated, read, start};

use crate::events::{Note, step, steps};

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn steps_in(path: &str) -> Vec<u64> {
    steps(&read(path.as_ref()))
}

#[test]
fn stop_writes_the_destination_once() {
    isolated("", || {
        let recording = start("filename=out.jfr");
        step(1);
        assert_eq!(entries(".").len(), 0);
        recording.stop().unwrap();
        assert_eq!(steps_in("out.jfr"), [1]);
        fs::remove_file("out.jfr").unwrap();
        recording.stop().unwrap();
        drop(recording);
        assert_eq!(entries(".").len(), 0);
    });
}

#[test]
fn drop_writes_the_destination_where_it_was_meant_and_empties_the_repository() {
    isolated("", || {
        let recording = start("filename=out.jfr");
        step(1);
        env::set_current_dir("..").unwrap();
        drop(recording);
        env::set_current_dir("work").unwrap();
        assert_eq!(steps_in("out.jfr"), [1]);
        // The recorder thread may be the last to let go of the chunk.
        while !entries("../repository").is_empty() {
            thread::yield_now();
        }
    });
}

#[test]
fn after_a_failed_stop_the_data_can_still_be_had() {
    isolated("", || {
        fs::create_dir("gone").unwrap();
        let recording = start("filename=gone/out.jfr");
        step(1);
        fs::remove_dir("gone").unwrap();
        let message = recording.stop().unwrap_err().to_string();
        assert!(message.contains("out.jfr"), "{message}");
        step(2);
        assert_eq!(steps(&dump(&recording)), [1]);
        fs::create_dir("gone").unwrap();
        recording.stop().unwrap();
        assert_eq!(steps_in("gone/out.jfr"), [1]);
    });
}

#[test]
fn a_dump_is_never_seen_in_part() {
    isolated("", || {
        let recording = start("overflow=block");
        let text = "x".repeat(50_000);
        (0..100).for_each(|_| Note { text: &text }.commit());
        recording.stop().unwrap();
        recording.dump("out.jfr").unwrap();
        let size = || fs::metadata("out.jfr").unwrap().len();
        let whole = size();
        thread::scope(|scope| {
            let dumps = scope.spawn(|| (0..10).for_each(|_| recording.dump("out.jfr").unwrap()));
            while !dumps.is_finished() {
                assert_eq!(size(), whole);
            }
        });
    });
}

#[test]
#[cfg(unix)]
fn files_are_the_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    isolated("", || {
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let recording = start("filename=out.jfr");
        recording.dump("dump.jfr").unwrap();
        recording.stop().unwrap();
        let folder = &entries("../repository")[0];
        assert_eq!(mode(folder), 0o700);
        let modes: Vec<_> = entries(folder).iter().chain(&entries(".")).map(|p| mode(p)).collect();
        assert_eq!(modes, [0o600; 5]);
    });
}
