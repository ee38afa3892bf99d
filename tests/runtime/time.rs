//! Times and durations agree with the system's clocks, on both of ours.
//!
//! Each is checked against readings taken around it, so a slow machine changes nothing.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use jfr::Event;
use jfr_testing::{isolated, record};

use crate::events::{Step, named, step, steps};

/// Allows for the estimate of the counter's rate, and for a wall clock that is being adjusted.
const SLACK: Duration = Duration::from_millis(5);

fn check_times() {
    let mut bounds = None;
    let events = record("", || {
        thread::sleep(10 * SLACK);
        let (earliest, outer) = (SystemTime::now(), Instant::now());
        let event = Step { number: 0 }.begin();
        let (latest, inner) = (SystemTime::now(), Instant::now());
        thread::sleep(20 * SLACK);
        let shortest = inner.elapsed();
        event.commit();
        bounds =
            Some((earliest - SLACK..latest + SLACK, shortest - SLACK..outer.elapsed() + SLACK));
        Step { number: 1 }.commit_with_duration(8 * SLACK);
        step(2);
    });
    let (start, duration) = bounds.unwrap();
    let [timed, given, instant] = named(&events, "test.Step").collect::<Vec<_>>()[..] else {
        panic!("{events:?}");
    };
    assert!(start.contains(&timed.start_time()), "{timed:?} outside {start:?}");
    assert!(duration.contains(&timed.duration()), "{timed:?} outside {duration:?}");
    assert!(given.duration().abs_diff(8 * SLACK) < SLACK / 5, "{given:?}");
    assert_eq!(instant.duration(), Duration::ZERO);
    assert!(given.end_time() > timed.end_time() - SLACK);
    assert!(given.end_time() < instant.start_time() + SLACK);
}

#[test]
fn times_are_right() {
    isolated("", check_times);
}

#[test]
fn times_are_right_on_the_portable_clock() {
    isolated("clock=portable,unwinder=portable", check_times);
}

#[test]
fn the_portable_unwinder_puts_the_committing_function_on_top() {
    #[inline(never)]
    fn commits_here() {
        Step { number: 0 }.commit();
    }
    isolated("clock=portable,unwinder=portable,framenames=symbols", || {
        let events = record("test.Step#stackTrace=true", commits_here);
        let stack = named(&events, "test.Step").next().unwrap().stack_trace().unwrap();
        let methods: Vec<_> = stack.frames().map(|frame| frame.method()).collect();
        assert_eq!(methods[0], "commits_here");
        assert!(methods.iter().any(|method| method == "isolated"), "{methods:?}");
    });
}

#[test]
fn an_event_that_ends_on_another_thread_has_no_negative_duration() {
    isolated("", || {
        let began = Instant::now();
        let events = record("", || {
            let (send, receive) = std::sync::mpsc::channel();
            let ender = thread::Builder::new().name("ender".into());
            let ender = ender.spawn(move || receive.iter().for_each(drop)).unwrap();
            (0..5000).for_each(|number| send.send(Step { number }.begin()).unwrap());
            drop(send);
            ender.join().unwrap();
        });
        let longest = began.elapsed() + SLACK;
        assert!(steps(&events).into_iter().eq(0..5000));
        for event in named(&events, "test.Step") {
            // A negative one does not convert.
            assert!(event.get::<Duration>("duration").unwrap() < longest);
            assert_eq!(event.thread().unwrap().name().unwrap(), "ender");
        }
    });
}
