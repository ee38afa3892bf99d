//! The events of async functions, and of those that return an async block.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::thread::{self, sleep};
use std::time::Duration;

use jfr::instrument;

use crate::{assert_panics, cancel, finish, numbers, pause, poll_once, recorded, texts};

const STEP: Duration = Duration::from_millis(10);
/// Allows for the difference between the recorder's clock and the system's.
const NEARLY_A_STEP: Duration = Duration::from_millis(9);

#[instrument(fields(pauses))]
async fn wait(pauses: u64) {
    for _ in 0..pauses {
        pause().await;
    }
}

#[test]
fn busy_is_the_time_inside_polls() {
    #[instrument]
    async fn work() {
        sleep(STEP);
        pause().await;
        sleep(STEP * 3);
        pause().await;
        sleep(STEP);
    }
    let events = recorded("", || {
        let mut future = pin!(work());
        while poll_once(future.as_mut()).is_pending() {
            sleep(STEP);
        }
    });
    let [busy, longest] = ["busy", "longest_poll"].map(|field| events[0].get(field).unwrap());
    assert_eq!(numbers(&events, "polls"), [3]);
    assert!(longest >= NEARLY_A_STEP * 3, "{events:?}");
    assert!(busy >= longest + NEARLY_A_STEP * 2, "{events:?}");
    assert!(events[0].duration() >= NEARLY_A_STEP * 2 + busy, "{events:?}");
}

#[test]
fn a_future_dropped_unfinished_is_cancelled() {
    let events = recorded("", || cancel(wait(5)));
    assert_eq!(texts(&events, "outcome"), ["cancelled"]);
    assert_eq!([numbers(&events, "pauses"), numbers(&events, "polls")], [[5], [1]]);
}

#[test]
fn a_future_dropped_by_a_panic_elsewhere_is_cancelled() {
    let events = recorded("", || {
        assert_panics(|| {
            let mut future = pin!(wait(1));
            assert!(poll_once(future.as_mut()).is_ready());
        });
    });
    assert_eq!(texts(&events, "outcome"), ["cancelled"]);
}

#[test]
fn an_async_function_that_is_never_polled_records_nothing() {
    let events = recorded("", || drop(wait(1)));
    assert!(events.is_empty(), "{events:?}");
}

#[test]
fn a_future_begun_while_disabled_records_nothing() {
    let mut future = pin!(wait(1));
    let turn = jfr_testing::take_turn();
    assert!(poll_once(future.as_mut()).is_pending());
    drop(turn);
    assert!(recorded("", || finish(future)).is_empty());
}

#[test]
fn a_threshold_holds_for_finished_and_cancelled_futures() {
    assert!(recorded("*#threshold=1h", || _ = (finish(wait(1)), cancel(wait(1)))).is_empty());
}

#[test]
fn a_future_that_changes_threads_is_recorded_on_the_last() {
    let events = recorded("", || {
        let mut future = Box::pin(wait(2));
        assert!(poll_once(future.as_mut()).is_pending());
        let last = thread::Builder::new().name("last".to_owned());
        last.spawn(|| finish(future)).unwrap().join().unwrap();
    });
    assert_eq!(numbers(&events, "polls"), [3]);
    assert_eq!(events[0].thread().unwrap().name().unwrap(), "last");
}

#[instrument(fields(seen: u8 = cell.get()), ret)]
fn block(cell: &Cell<u8>) -> impl Future<Output = u8> {
    let step = 1;
    async move {
        pause().await;
        cell.get() + step
    }
}

#[instrument(fields(key), err)]
fn boxed(key: &str) -> Pin<Box<dyn Future<Output = Result<u8, String>> + Send>> {
    let key = key.to_uppercase();
    Box::pin(async move { Err(key) })
}

#[test]
fn a_returned_future_has_its_fields_and_its_start_from_the_call() {
    let events = recorded("", || {
        let cell = Cell::new(1);
        let future = block(&cell);
        finish(wait(0));
        cell.set(5);
        sleep(STEP);
        assert_eq!(finish(future), 6);
    });
    assert!(events[1].start_time() <= events[0].start_time());
    assert!(events[1].duration() >= NEARLY_A_STEP);
    assert_eq!([numbers(&events[1..], "seen"), numbers(&events[1..], "polls")], [[1], [2]]);
    assert_eq!(texts(&events[1..], "result"), ["6"]);
}

#[test]
fn a_returned_future_may_outlive_its_fields() {
    let events = recorded("", || {
        let future = boxed(&String::from("key"));
        assert!(finish(future).is_err());
    });
    assert_eq!([texts(&events, "key"), texts(&events, "error")], [["key"], ["KEY"]]);
}
