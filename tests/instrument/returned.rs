//! A function that returns a future is timed from its call to that future's end.

use std::future::{Ready, ready};
use std::pin::Pin;
use std::thread::sleep;
use std::time::Duration;

use jfr::{Scope, instrument};

use crate::{assert_panics, cancel, finish, names, numbers, pause, recorded, texts};

type Outcome = Result<u8, String>;
type Reply = Pin<Box<dyn Future<Output = Outcome> + Send>>;

async fn fail_later() -> Outcome {
    pause().await;
    Err("no".to_owned())
}

fn boxed(future: impl Future<Output = Outcome> + Send + 'static) -> Reply {
    Box::pin(future)
}

#[test]
fn the_future_is_watched_on_every_path() {
    macro_rules! leave {
        () => {
            return Box::pin(fail_later())
        };
    }
    #[instrument(err)]
    fn aliased(path: u8) -> Reply {
        match path {
            0 => return Box::pin(fail_later()),
            1 => leave!(),
            _ => {}
        }
        if path == 2 { boxed(fail_later()) } else { Box::pin(fail_later()) }
    }
    #[instrument(err)]
    fn opaque(early: bool) -> impl Future<Output = Outcome> + Send {
        if early {
            return fail_later();
        }
        fail_later()
    }
    let events = recorded("", || {
        for path in 0..4 {
            assert!(finish(aliased(path)).is_err());
        }
        assert!(finish(opaque(true)).is_err() && finish(opaque(false)).is_err());
    });
    assert_eq!(texts(&events, "error"), ["no"; 6]);
    assert_eq!(numbers(&events[4..], "polls"), [2; 2]);
}

/// The part of tower's `Service` that matters here.
trait Service {
    type Response;
    type Future: Future<Output = Self::Response>;

    fn call(&mut self, key: &str) -> Self::Future;
}

struct Leaf;

impl Service for Leaf {
    type Response = usize;
    type Future = Ready<usize>;

    #[instrument]
    fn call(&mut self, key: &str) -> Self::Future {
        ready(key.len())
    }
}

struct Layer<S>(S);

// Nothing here says that the response is `'static`.
impl<S: Service<Future: 'static>> Service for Layer<S> {
    type Response = S::Response;
    type Future = Pin<Box<dyn Future<Output = S::Response>>>;

    #[instrument(fields(key))]
    fn call(&mut self, key: &str) -> Self::Future {
        let inner = self.0.call(key);
        Box::pin(async move {
            pause().await;
            inner.await
        })
    }
}

#[test]
fn an_associated_type_is_watched_if_it_is_a_boxed_future() {
    let events = recorded("", || {
        let future = Layer(Leaf).call(&String::from("key"));
        assert_eq!(finish(future), 3);
    });
    assert_eq!(names(&events), ["Leaf.Service.call", "Layer.Service.call"]);
    assert_eq!(numbers(&events, "polls"), [0, 2]);
    assert_eq!(texts(&events[1..], "key"), ["key"]);
}

#[test]
fn a_future_that_promises_more_than_a_wrapper_has_is_timed_to_its_return() {
    #[instrument]
    fn cloneable() -> impl Future<Output = u8> + Clone {
        ready(1)
    }
    assert_eq!(texts(&recorded("", || drop(cloneable())), "outcome"), ["ok"]);
}

/// The same tests for each kind of return type.
macro_rules! work_before_the_future {
    ($module:ident, $returned:ty) => {
        mod $module {
            use super::*;

            #[instrument]
            fn step() {}

            #[instrument(scope, flow)]
            fn handle(panics: bool) -> $returned {
                assert!(!panics);
                step();
                sleep(Duration::from_millis(10));
                Box::pin(async {
                    step();
                    fail_later().await
                })
            }

            #[test]
            fn work_before_the_future_belongs_to_the_call_and_its_scope() {
                let events = recorded("", || {
                    let future = handle(false);
                    assert_eq!(Scope::current().id(), 0);
                    assert!(finish(future).is_err());
                });
                let scopes = numbers(&events, "scopeId");
                assert_ne!(scopes[0], 0);
                assert_eq!(scopes, [scopes[0]; 3]);
                let busy: Duration = events[2].get("busy").unwrap();
                assert!(events[2].duration() >= busy && busy >= Duration::from_millis(9));
            }

            #[test]
            fn a_panic_or_a_drop_ends_the_call() {
                let mut events = recorded("", || {
                    assert_panics(|| handle(true));
                    drop(handle(false));
                    cancel(handle(false));
                });
                events.retain(|event| event.name().ends_with("handle"));
                assert_eq!(texts(&events, "outcome"), ["panic", "cancelled", "cancelled"]);
                assert_eq!(numbers(&events, "polls"), [0, 0, 1]);
            }
        }
    };
}

work_before_the_future!(in_a_box, Pin<Box<dyn Future<Output = Outcome>>>);
work_before_the_future!(opaque, impl Future<Output = Outcome>);
