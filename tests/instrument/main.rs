//! Instrumented functions and scopes, recorded and read back.

#![cfg(feature = "recorder")]

mod conditions;
mod drop_order;
mod fields;
mod frameworks;
mod futures;
mod meaning;
mod metadata;
mod outcomes;
mod returned;
mod scopes;
mod sizes;
mod stacks;

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use jfr_format::read::Event;

/// The events of this program's own types that `work` commits. Each thread's are in order.
fn recorded(options: &str, work: impl FnOnce()) -> Vec<Event> {
    let mut events = jfr_testing::record(options, work);
    events.retain(|event| event.name().starts_with("instrument."));
    events
}

/// Each event's name, without its crate and module.
fn names(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.name().splitn(3, '.').last().unwrap()).collect()
}

/// One field of each event, as text.
fn texts(events: &[Event], field: &str) -> Vec<String> {
    let text = |event: &Event| event.get::<Option<String>>(field).unwrap();
    events.iter().map(|event| text(event).unwrap_or("null".to_owned())).collect()
}

/// One field of each event, as a number.
fn numbers(events: &[Event], field: &str) -> Vec<u64> {
    events.iter().map(|event| event.get(field).unwrap()).collect()
}

fn poll_once<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// The simplest executor.
fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = poll_once(future.as_mut()) {
            return value;
        }
    }
}

/// Polls a future once, and drops it unfinished.
fn cancel(future: impl Future) {
    assert!(poll_once(pin!(future)).is_pending());
}

/// Is pending once.
fn pause() -> impl Future<Output = ()> {
    let mut has_paused = false;
    poll_fn(move |context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }
    })
}

fn assert_panics<T>(work: impl FnOnce() -> T) {
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err());
}

fn tokio_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}
