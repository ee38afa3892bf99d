//! Our follower, on the repository of another Rust program.

use std::fs;

use jfr::Event;
use jfr::read::{ErrorKind, Follower};
use jfr_testing::late::Late;
use jfr_testing::start;

use crate::events::{Note, assert_each_once, is_own, load, number, step, steps};
use crate::program::{Rerun, pause};

fn follow(rerun: &Rerun) -> Follower {
    Follower::open(rerun.base()).unwrap().only(["test.Step"])
}

fn numbers(events: impl Iterator<Item = Result<jfr::read::Event, jfr::read::Error>>) -> Vec<u64> {
    events.map(|event| number(&event.unwrap())).collect()
}

#[test]
fn each_event_comes_once_across_rotations_under_load() {
    let rerun = Rerun::new(|| {
        let _recording = start("overflow=block");
        load(200_000);
        pause();
    });
    let mut follower = follow(&rerun);
    let mut program = rerun.start();
    let mut seen = numbers(follower.by_ref().take(200_000));
    let folder = fs::read_dir(rerun.base()).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_dir(folder).unwrap().count() > 5);
    program.resume();
    seen.extend(numbers(follower));
    assert_each_once(seen, 0..200_000);
}

#[test]
fn a_program_that_drops_its_recording_and_exits_at_once_is_read_whole() {
    let rerun = Rerun::new(|| {
        let _recording = start("");
        steps(0..10);
    });
    let follower = follow(&rerun);
    let program = rerun.start();
    assert_each_once(numbers(follower), 0..10);
    program.wait();
    assert_eq!(fs::read_dir(rerun.base()).unwrap().count(), 0);
}

#[test]
fn the_chunks_that_an_exit_begins_are_read_too() {
    let rerun = Rerun::new(|| {
        start("").detach();
        pause();
        step(0);
        start("").detach();
        step(1);
    });
    let mut program = rerun.start();
    program.wait_for_pause();
    let follower = Follower::open(rerun.base()).unwrap().only_where(|it| is_own(it.name()));
    program.resume();
    let names: Vec<_> = follower.map(|event| event.unwrap().name().to_owned()).collect();
    assert_eq!(names, ["test.Step", "test.Step", "jdk.Shutdown"]);
}

#[test]
fn it_begins_at_the_next_flush_or_at_the_start_and_keeps_deleted_files() {
    let rerun = Rerun::new(|| {
        let _recording = start("");
        step(0);
        drop(start(""));
        step(1);
        pause();
        step(2);
    });
    let mut whole = follow(&rerun);
    let mut program = rerun.start();
    assert_eq!(numbers(whole.by_ref().take(2)), [0, 1]);

    let folder = fs::read_dir(rerun.base()).unwrap().next().unwrap().unwrap().path();
    let mut from_now = Follower::open(folder).unwrap().only(["test.Step"]);
    let mut from_start = follow(&rerun).from_start();
    assert_eq!(from_now.poll().count(), 0);
    assert!(!from_now.has_ended());
    program.resume();
    program.wait();
    assert_eq!(numbers(from_now.poll()), [2]);
    assert!(from_now.has_ended());
    assert_eq!(numbers(from_start.poll()), [0, 1, 2]);
}

#[test]
fn types_and_stacks_of_a_later_flush_are_known_while_earlier_events_are_held() {
    let rerun = Rerun::new(|| {
        let _recording = start("settings=all");
        step(7);
        pause();
        Late.commit();
        Note { text: "later" }.commit();
    });
    let mut follower = Follower::open(rerun.base()).unwrap().only_where(|it| is_own(it.name()));
    let mut program = rerun.start();
    let first = follower.next().unwrap().unwrap();
    program.resume();
    let later: Vec<_> = follower.map(Result::unwrap).collect();
    assert_eq!(
        later.iter().map(|it| it.name()).collect::<Vec<_>>(),
        [jfr_testing::late::NAME, "other.Note"]
    );
    assert!(later[1].stack_trace().is_some());
    assert_eq!(number(&first), 7);
}

#[test]
fn chunks_that_were_deleted_unseen_are_reported_and_the_rest_follows() {
    let rerun = Rerun::new(|| {
        let _recording = start("maxsize=100k");
        step(0);
        pause();
        steps(1..100_000);
        drop(start(""));
        pause();
    });
    let mut follower = follow(&rerun);
    let mut program = rerun.start();
    program.wait_for_pause();
    assert_eq!(numbers(follower.by_ref().take(1)), [0]);
    program.resume();
    program.wait_for_pause();
    let mut news: Vec<_> = follower.poll().collect();
    program.resume();
    news.extend(follower);
    let errors: Vec<_> = news.iter().filter_map(|it| Some(it.as_ref().err()?.kind())).collect();
    assert_eq!(errors, [ErrorKind::Missed]);
    let rest = numbers(news.into_iter().skip_while(Result::is_ok).skip(1));
    assert_each_once(rest.clone(), rest[0]..100_000);
}

#[test]
#[cfg(target_os = "linux")]
fn it_goes_on_to_the_next_run_of_a_program_that_was_killed() {
    let rerun = Rerun::new(|| {
        let _recording = start("");
        step(std::process::id().into());
        pause();
    });
    let mut follower = follow(&rerun);
    let killed = rerun.start();
    let first = numbers(follower.by_ref().take(1));
    drop(killed);
    let mut next = rerun.start();
    assert_ne!(numbers(follower.by_ref().take(1)), first);
    next.resume();
    assert_eq!(follower.count(), 0);
}
