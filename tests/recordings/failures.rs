//! A dump or a stop that fails keeps the data.

use std::io::{self, Write};
use std::sync::mpsc;
use std::{fs, thread};

use jfr::{Dump, Event, RecordingState};
use jfr_testing::{start, wait_until};

use crate::specimens::{alone, bytes_of, commit, item, items, items_in, names_in, runs};

#[test]
fn a_failed_dump_names_its_cause_and_the_recording_goes_on() {
    alone(|| {
        assert!(Dump::new().write().unwrap_err().to_string().contains("no recording"));
        let recording = start("");
        item(1).commit();
        for (options, named) in [
            ("filename=missing/a.jfr", "missing"),
            ("name=other", "other"),
            ("maxage=1m,end=-1s", "maxage"),
        ] {
            let message = options.parse::<Dump>().unwrap().write().unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
        let error = recording.window().write_to(&mut [0; 100][..]).unwrap_err();
        assert_eq!(error.io_error().unwrap().kind(), io::ErrorKind::WriteZero);
        item(2).commit();
        assert_eq!((items(recording.window()), names_in(".").len()), (vec![1, 2], 0));
    });
}

#[test]
fn a_failed_stop_can_be_tried_again() {
    alone(|| {
        fs::create_dir("out").unwrap();
        let recording = start("filename=out/a.jfr");
        item(1).commit();
        fs::remove_dir("out").unwrap();
        assert!(recording.stop().unwrap_err().to_string().contains("a.jfr"));
        assert_eq!(items(recording.window()), [1]);
        fs::create_dir("out").unwrap();
        recording.stop().unwrap();
        assert_eq!(items_in("out/a.jfr"), [1]);
    });
}

#[test]
fn a_detached_recording_that_cannot_be_written_at_its_end_stays() {
    alone(|| {
        fs::create_dir("out").unwrap();
        start("name=kept,duration=1s,filename=out/a.jfr").detach();
        item(1).commit();
        fs::remove_dir("out").unwrap();
        wait_until(|| jfr::recordings()[0].state() == RecordingState::Stopped);
        assert_eq!(items(Dump::new().recording("kept")), [1]);
        // The exit tries again. If that failed too, it would leave the repository for `recover`.
        fs::create_dir("out").unwrap();
    });
}

/// Says that it has been written to, and then waits.
struct Stalling(mpsc::Sender<()>, mpsc::Receiver<()>, Vec<u8>);

impl Write for Stalling {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        _ = (self.0.send(()), self.1.recv());
        self.2.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_writer_that_stalls_holds_up_nothing_and_loses_nothing() {
    alone(|| {
        let recording = start("maxsize=1m,overflow=block");
        commit(0..500, 1000);
        let ((stalls, has_stalled), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
        let (dump, mut writer) = (recording.window(), Stalling(stalls, may_go_on, Vec::new()));
        let dumping = thread::spawn(move || dump.write_to(&mut writer).map(|_| writer.2));
        has_stalled.recv().unwrap();
        commit(500..3000, 1000);
        assert_eq!(runs(&bytes_of(recording.window()))[&0].end, 3000);
        drop((recording, go_on));
        assert_eq!(runs(&dumping.join().unwrap().unwrap())[&0], 0..500);
    });
}
