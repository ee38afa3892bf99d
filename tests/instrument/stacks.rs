//! The instrumented function is on top of its event's stack trace.

use std::hint::black_box;
use std::pin::Pin;

use jfr::instrument;
use jfr_format::read::{Event, Frame};

use crate::{assert_panics, cancel, finish, pause, recorded};

fn assert_on_top(events: &[Event], function: &str) {
    let [event] = events else { panic!("{events:?}") };
    let frames = event.stack_trace().unwrap().frames();
    let frames: Vec<_> =
        frames.map(|each| format!("{}::{}", each.class(), each.method())).collect();
    assert!(frames[0].starts_with(&format!("instrument::stacks::{function}")), "{frames:#?}");
}

#[instrument]
#[inline(never)]
fn plain(panics: bool) {
    assert!(!panics);
}

#[instrument(ret, scope)]
#[inline(never)]
fn returning(panics: bool) {
    assert!(!panics);
}

#[instrument(scope)]
async fn waiting() {
    pause().await;
}

#[test]
fn a_sync_function_is_on_top() {
    assert_on_top(&recorded("", || plain(false)), "plain");
    assert_on_top(&recorded("", || returning(false)), "returning");
}

#[test]
fn a_sync_function_that_panics_is_on_top() {
    assert_on_top(&recorded("", || assert_panics(|| plain(true))), "plain");
    assert_on_top(&recorded("", || assert_panics(|| returning(true))), "returning");
}

#[test]
fn an_async_function_is_on_top() {
    let not_inlined: Pin<Box<dyn Future<Output = ()>>> = Box::pin(waiting());
    assert_on_top(&recorded("", || finish(black_box(not_inlined))), "waiting");
}

#[test]
fn a_cancelled_future_has_the_stack_that_dropped_it() {
    let events = recorded("", || cancel(waiting()));
    let frames: Vec<_> = events[0].stack_trace().unwrap().frames().collect();
    // Above it is the future's drop glue, unless that is inlined.
    let dropper = frames.iter().position(|frame| frame.method().starts_with("cancel")).unwrap();
    let is_glue = |frame: &Frame<'_>| frame.method().starts_with("drop_");
    assert!(frames[..dropper].iter().all(is_glue), "{frames:#?}");
}
