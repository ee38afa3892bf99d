//! A recording with `disk=false` is a ring in memory.

use std::fs;

use jfr::Event;
use jfr_testing::{start, wait_until};

use crate::specimens::{alone, bytes_of, commit, item, items, names_in, runs};

#[test]
fn it_touches_no_disk_until_it_is_dumped() {
    alone(|| {
        let changed = || [".", "../repository"].map(|it| fs::metadata(it).unwrap().modified().ok());
        crate::specimens::pause();
        let before = changed();
        let recording = start("disk=false,maxsize=1m,filename=a.jfr,overflow=block");
        commit(0..3000, 1000);
        let run = runs(&bytes_of(recording.window())).remove(&0).unwrap();
        assert!(run.start > 0 && run.end == 3000, "{run:?}");
        assert_eq!(changed(), before);
        recording.stop().unwrap();
        assert_eq!((names_in("."), changed()[1]), (vec!["a.jfr".to_owned()], before[1]));
    });
}

#[test]
fn it_outlives_a_recording_on_disk_and_its_files() {
    alone(|| {
        let memory = start("disk=false");
        item(1).commit();
        let disk = start("");
        item(2).commit();
        assert_eq!(names_in("../repository").len(), 1);
        drop(disk);
        item(3).commit();
        wait_until(|| names_in("../repository").is_empty());
        assert_eq!(items(memory.window()), [1, 2, 3]);
    });
}

#[test]
fn it_needs_no_repository_and_a_start_that_does_leaves_it_unharmed() {
    alone(|| {
        fs::remove_dir("../repository").unwrap();
        fs::write("../repository", "").unwrap();
        let memory = start("disk=false");
        item(1).commit();
        let message = jfr::Recording::builder().start().unwrap_err().to_string();
        assert!(message.contains("repository"), "{message}");
        item(2).commit();
        assert_eq!(items(memory.window()), [1, 2]);
        assert_eq!(jfr::recordings().len(), 1);
        fs::remove_file("../repository").unwrap();
        fs::create_dir("../repository").unwrap();
    });
}
