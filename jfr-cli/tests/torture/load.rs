//! Events whose every byte follows from their lane and number, so that a torn one is found.

use std::hint::black_box;
use std::thread::{self, Thread};

use jfr::{Event, read};

#[derive(Event)]
#[name("torture.Plain")]
struct Plain<'a> {
    lane: u64,
    number: u64,
    text: &'a str,
}

/// The recorder rewrites these.
#[derive(Event)]
#[name("torture.WithThread")]
#[stack_trace(false)]
struct WithThread<'a> {
    lane: u64,
    number: u64,
    text: &'a str,
    own: Thread,
}

/// Mostly short, and now and then larger than a block.
fn text_of(lane: u64, number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(lane << 48 | number);
    let repeats = if random.u32(..500) == 0 { random.usize(..10_000) } else { random.usize(..8) };
    format!("{:04x}é", random.u16(..)).repeat(repeats)
}

pub(crate) fn thread_name(lane: u64) -> String {
    format!("lane-{lane}")
}

pub(crate) fn commit(lane: u64, number: u64) {
    let text = &text_of(lane, number);
    if number % 7 == 3 {
        WithThread { lane, number, text, own: thread::current() }.commit();
    } else {
        commit_at_depth(number / 50 % 20, &Plain { lane, number, text });
    }
}

/// So that new stacks keep coming.
#[inline(never)]
fn commit_at_depth(depth: u64, event: &Plain<'_>) {
    if depth == 0 {
        event.commit()
    } else {
        commit_at_depth(depth - 1, event)
    }
    black_box(());
}

/// Checks that the event is whole, and gives its lane and number.
pub(crate) fn check(event: &read::Event) -> (u64, u64) {
    let (lane, number) = (event.get("lane").unwrap(), event.get("number").unwrap());
    assert!(event.get::<String>("text").unwrap() == text_of(lane, number), "{lane}, {number}");
    let name = |field| event.get::<String>(field).unwrap();
    assert_eq!(name("eventThread.javaName"), thread_name(lane));
    if event.name() == "torture.WithThread" {
        assert_eq!(name("own.javaName"), thread_name(lane));
    } else {
        assert!(event.stack_trace().is_some(), "{lane}, {number}");
    }
    (lane, number)
}
