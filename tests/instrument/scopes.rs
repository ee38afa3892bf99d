//! Every event has the id of the scope in which it began.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::thread;

use jfr::{Event, Scope, instrument};

use crate::{
    assert_panics, cancel, finish, names, numbers, pause, poll_once, recorded, tokio_runtime,
};

#[derive(Event)]
struct Step {
    request: u64,
}

/// Commits a step when it is dropped.
struct LastStep(u64);

impl Drop for LastStep {
    fn drop(&mut self) {
        Step { request: self.0 }.commit();
    }
}

#[instrument(fields(request))]
async fn query(request: u64) {
    pause().await;
    Step { request }.commit();
}

#[instrument(scope, fields(request))]
async fn handle(request: u64) {
    let _last = LastStep(request);
    Step { request }.commit();
    query(request).await;
}

#[instrument(scope, fields(request))]
fn handle_now(request: u64) -> Scope {
    Step { request }.commit();
    Scope::current()
}

/// Each request has one scope, which no other has. Request 0 stands for code outside of all.
fn assert_a_scope_for_each_request(events: &[jfr_format::read::Event], requests: usize) {
    let mut scopes = HashMap::new();
    for (request, scope) in numbers(events, "request").into_iter().zip(numbers(events, "scopeId")) {
        assert_eq!(*scopes.entry(request).or_insert(scope), scope, "request {request}");
        assert_eq!(request == 0, scope == 0, "request {request}");
    }
    assert_eq!(scopes.values().collect::<HashSet<_>>().len(), requests);
}

#[test]
fn each_call_opens_a_scope_that_holds_its_own_event() {
    let events = recorded("", || {
        handle_now(1);
        Step { request: 0 }.commit();
        handle_now(2);
    });
    assert_eq!(events.len(), 5);
    assert_a_scope_for_each_request(&events, 3);
}

#[test]
fn the_outer_scope_is_back_after_a_return_or_a_panic() {
    #[instrument(scope, ret)]
    fn fail() {
        panic!("failing");
    }
    let outer = Scope::new();
    let events = recorded("", || {
        outer.run(|| {
            assert_ne!(handle_now(1), outer);
            assert_panics(fail);
            assert_panics(|| finish(Scope::new().wrap(async { fail() })));
            Step { request: 2 }.commit();
        });
    });
    assert_eq!(numbers(&events, "scopeId").iter().position(|&id| id == outer.id()), Some(4));
    assert_eq!(Scope::current().id(), 0);
}

#[test]
fn a_scope_opens_while_its_function_is_disabled() {
    let events = recorded("*.handle*#enabled=false,*.query#enabled=false", || {
        handle_now(1);
        finish(handle(2));
    });
    assert_eq!(names(&events), ["Step"; 4]);
    assert_a_scope_for_each_request(&events, 2);
}

#[test]
fn an_event_belongs_to_the_scope_in_which_it_began() {
    let (first, second) = (Scope::new(), Scope::new());
    let events = recorded("", || {
        let mut future = pin!(query(1));
        let (timed, timer) = first.run(|| (Step { request: 1 }.begin(), Step::timer()));
        assert!(first.run(|| poll_once(future.as_mut())).is_pending());
        second.run(|| {
            timed.commit();
            timer.commit_with(|| Step { request: 1 });
            finish(future);
        });
    });
    assert_eq!(names(&events), ["Step", "Step", "Step", "query"]);
    assert_eq!(numbers(&events, "scopeId"), [first, first, second, first].map(Scope::id));
}

#[test]
fn joined_futures_keep_their_scopes_and_leave_none_behind() {
    let events =
        recorded("", || _ = finish(async { tokio::join!(handle(1), query(0), handle(2)) }));
    assert_eq!(events.len(), 12);
    assert_a_scope_for_each_request(&events, 3);
}

#[test]
fn a_cancelled_future_is_dropped_in_its_scope() {
    let events = recorded("", || {
        cancel(handle(1));
        Step { request: 0 }.commit();
    });
    assert_eq!(names(&events), ["Step", "query", "Step", "handle", "Step"]);
    assert_a_scope_for_each_request(&events, 2);
}

#[test]
fn a_scope_follows_its_future_to_another_thread() {
    let events = recorded("", || {
        let mut future = Box::pin(handle(1));
        assert!(poll_once(future.as_mut()).is_pending());
        Step { request: 0 }.commit();
        thread::spawn(|| finish(future)).join().unwrap();
    });
    assert_eq!(events.len(), 6);
    assert_a_scope_for_each_request(&events, 2);
}

#[test]
fn tasks_keep_their_scopes_on_a_work_stealing_runtime() {
    #[instrument(scope, fields(request))]
    async fn serve(request: u64) {
        for _ in 0..5 {
            tokio::task::yield_now().await;
            query(request).await;
        }
        tokio::spawn(Scope::current().wrap(query(request))).await.unwrap();
        tokio::spawn(query(0)).await.unwrap();
        // The worker hands its other tasks to a new thread.
        tokio::task::block_in_place(|| Step { request }.commit());
    }
    let events = recorded("overflow=block", || {
        tokio_runtime().block_on(async {
            let tasks: Vec<_> = (1..=100).map(|request| tokio::spawn(serve(request))).collect();
            for task in tasks {
                task.await.unwrap();
            }
        });
    });
    assert_eq!(events.len(), 100 * 16);
    assert_a_scope_for_each_request(&events, 101);
}

#[test]
fn no_two_threads_make_the_same_id() {
    let make = || (0..1000).map(|_| Scope::new().id()).collect::<Vec<_>>();
    let threads = [(); 4].map(|()| thread::spawn(make));
    let ids: HashSet<_> = threads.into_iter().flat_map(|each| each.join().unwrap()).collect();
    assert!(ids.len() == 4000 && !ids.contains(&0));
}
