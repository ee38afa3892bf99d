//! A wall clock that parts from the recorder's own. A suspend and long drift look like a step to it.

use std::time::{Duration, SystemTime};

use jfr::Event;
use jfr::read::Reader;
use jfr_format::header::Header;

use crate::shim;
use crate::specimens::{
    Account, BUFFERS, alone_with, bytes_of, chunks, commit, start_items, wait_for_chunk_after,
};

/// More than the clocks may part by unnoticed, and far less than a step.
const SLACK: Duration = Duration::from_millis(200);

#[derive(Event)]
#[name("test.Span")]
#[stack_trace(false)]
struct Span;

/// The start and the duration in each chunk's header.
fn chunk_times(mut bytes: &[u8]) -> Vec<(i64, i64)> {
    let mut times = Vec::new();
    while bytes.len() >= Header::LEN {
        let number = |at: usize| i64::from_be_bytes(bytes[at..at + 8].try_into().unwrap());
        times.push((number(32), number(40)));
        bytes = &bytes[number(8) as usize..];
    }
    times
}

fn step_by(steps: &[i64]) {
    let recording = start_items("test.Span#enabled=true");
    let (span, mut bounds) = (Span.begin(), Vec::new());
    let mut commit_one = || {
        let (number, before) = (bounds.len() as u64, SystemTime::now());
        commit(number..number + 1);
        bounds.push(before - SLACK..SystemTime::now() + SLACK);
        number
    };
    commit_one();
    for &seconds in steps {
        let old = chunks();
        shim::step_wall_clock(seconds);
        wait_for_chunk_after(&old);
        commit_one();
        bytes_of(&recording);
        let newest = commit_one();
        let mut recent = Vec::new();
        recording.window().max_age(Duration::from_secs(300)).write_to(&mut recent).unwrap();
        assert!(Account::of_bytes(&recent).has(newest - 1..newest + 1), "after {seconds} s");
    }
    span.commit();
    let bytes = bytes_of(&recording);
    Account::of_bytes(&bytes).assert_is(0..bounds.len() as u64);
    for item in Reader::from_bytes(&bytes[..]).only(["test.Item"]).map(Result::unwrap) {
        let bound = &bounds[item.get::<u64>("number").unwrap() as usize];
        assert!(bound.contains(&item.start_time()), "{item:?} is outside {bound:?}");
    }
    let span = Reader::from_bytes(&bytes[..]).only(["test.Span"]).next().unwrap().unwrap();
    assert!(span.get::<Duration>("duration").unwrap() < Duration::from_secs(300));
    let times = chunk_times(&bytes);
    assert!(times.is_sorted_by(|a, b| a.1 > 0 && a.0 + a.1 <= b.0), "{times:?}");
}

#[test]
fn events_have_true_times_after_the_wall_clock_has_stepped_either_way() {
    alone_with(&format!("bufferpath={BUFFERS}"), || step_by(&[3600, -7200, 1, 86_400]));
}

#[test]
fn so_they_have_on_the_portable_clock() {
    alone_with("bufferpath=off,clock=portable", || step_by(&[-3600, 7200]));
}
