//! Types that clash or race to register, and what an event takes in the file.

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::{fs, thread};

use jfr::Event;
use jfr_testing::{dump, isolated, record, start};

use crate::events::{lost, named, number};

macro_rules! twins {
    ($($number:literal)*) => {
        [$({
            #[derive(Event)]
            #[name("test.Twin")]
            #[stack_trace(false)]
            struct Twin {
                number: u64,
            }
            (|| Twin { number: $number }.commit(), || Twin::event_type().name())
        }),*]
    };
}

/// For each of many types with one name, how to commit it and how to get the name it was given.
type Twin = (fn(), fn() -> &'static str);
const TWINS: [Twin; 12] = twins!(0 1 2 3 4 5 6 7 8 9 10 11);

#[derive(Event)]
#[name("test.Twin_3")]
struct AsksForASuffix;

#[test]
fn many_types_with_one_name_each_get_their_own() {
    isolated("", || {
        let events = record("", || TWINS.iter().for_each(|(commit, _)| commit()));
        let names = TWINS.map(|(_, name)| name());
        for (index, name) in (0..).zip(names) {
            assert_eq!(named(&events, name).map(number).collect::<Vec<_>>(), [index]);
        }
        let suffixed = (2..=13).filter(|&n| n != 3).map(|n| format!("test.Twin_{n}"));
        let expected: BTreeSet<_> = suffixed.chain(["test.Twin".to_owned()]).collect();
        assert_eq!(BTreeSet::from(names.map(str::to_owned)), expected);
        assert_eq!(AsksForASuffix::event_type().name(), "test.Twin_3");
    });
}

#[test]
fn threads_use_types_for_the_first_time_while_the_first_recording_starts() {
    const THREADS: usize = 16;
    isolated("", || {
        let together = Barrier::new(THREADS + 1);
        let recording = thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| {
                    for _before_and_after_the_start in 0..2 {
                        together.wait();
                        for (commit, _) in TWINS {
                            commit();
                            thread::yield_now();
                        }
                    }
                });
            }
            together.wait();
            let recording = start("");
            together.wait();
            recording
        });
        let events = dump(&recording);
        assert_eq!(lost(&events), 0);
        for (index, (_, name)) in (0..).zip(TWINS) {
            assert!((THREADS..=2 * THREADS).contains(&named(&events, name()).count()));
            assert!(named(&events, name()).all(|event| number(event) == index));
        }
    });
}

#[test]
fn the_standard_event_leaves_one_of_its_37_bytes_to_spare() {
    #[derive(Event)]
    #[stack_trace(false)]
    struct RestCall<'a> {
        path: &'a str,
        key: &'a str,
        data_size: u64,
    }
    const EVENTS: u64 = 50_000;
    isolated("", || {
        let recording = start("filename=out.jfr");
        for _ in 0..EVENTS {
            RestCall { path: "get", key: "ABC-123456", data_size: 4096 }.begin().commit();
        }
        recording.stop().unwrap();
        assert_eq!(named(&dump(&recording), RestCall::event_type().name()).count() as u64, EVENTS);
        let size = fs::metadata("out.jfr").unwrap().len();
        assert!(size <= 36 * EVENTS, "{size}");
    });
}
