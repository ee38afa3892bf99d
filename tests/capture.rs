//! `jfr::test`: a capture gets the events of its own code, all of them, and no others.

use std::sync::Barrier;
use std::time::Duration;
use std::{panic, thread};

use jfr::test::{capture, capture_async, run_hooks};
use jfr::{Event, Scope, read};

#[derive(Event)]
#[name("test.Step")]
struct Step(u32);

#[derive(Event)]
#[name("test.Rare")]
#[enabled(false)]
#[threshold("1 h")]
struct Rare(u32);

fn numbers(events: &[read::Event]) -> Vec<u32> {
    events.iter().filter_map(|event| event.get("0").ok()).collect()
}

#[test]
fn every_way_to_commit_is_captured_whatever_the_settings() {
    let events = capture(|| {
        assert!(Rare::is_enabled());
        Rare(1).commit();
        Rare(2).begin().commit();
        Rare::timer().commit_with(|| Rare(3));
        Rare(4).commit_with_duration(Duration::from_millis(250));
        Rare(5).begin().discard();
    });
    assert_eq!(numbers(&events), [1, 2, 3, 4]);
    assert!(events[3].duration().abs_diff(Duration::from_millis(250)) < Duration::from_millis(1));
    assert!(events.iter().all(|event| event.get::<u64>("scopeId").unwrap() == 0));
    assert_eq!(events[0].thread().unwrap().name().as_deref(), thread::current().name());
    assert_eq!(events[0].event_type(), Rare::event_type());
}

#[test]
fn captures_at_the_same_time_see_only_their_own_events() {
    let barrier = Barrier::new(5);
    thread::scope(|threads| {
        for number in 0..4 {
            let barrier = &barrier;
            threads.spawn(move || {
                let events = capture(|| {
                    barrier.wait();
                    (0..1000).for_each(|_| Rare(number).commit());
                    barrier.wait();
                });
                assert_eq!(numbers(&events), [number; 1000]);
            });
        }
        barrier.wait();
        let is_enabled_outside = Rare::is_enabled();
        Rare(9).commit();
        barrier.wait();
        assert!(!is_enabled_outside);
    });
}

#[test]
fn a_recording_gets_only_what_its_settings_ask_for() {
    let recorded = jfr_testing::record("test.Step#threshold=1 s", || {
        let captured = capture(|| {
            Rare(1).commit();
            Step(102).commit();
            Step(103).commit_with_duration(Duration::from_secs(2));
        });
        assert_eq!(numbers(&captured), [1, 102, 103]);
    });
    assert_eq!(numbers(&recorded), [103]);
}

#[test]
fn a_scope_carries_the_capture_to_another_thread() {
    let older = Scope::new();
    let events = capture(|| {
        older.run(|| Step(1).commit());
        let scope = Scope::current();
        thread::spawn(move || scope.run(|| Step(2).commit())).join().unwrap();
        thread::spawn(|| Step(3).commit()).join().unwrap();
        assert_eq!(numbers(&capture(|| Step(4).commit())), [4]);
    });
    assert_eq!(numbers(&events), [1, 2]);
    assert_eq!(events[0].get::<u64>("scopeId").unwrap(), older.id());
}

#[tokio::test(flavor = "multi_thread")]
async fn futures_on_one_thread_are_kept_apart() {
    let steps = |number| {
        capture_async(async move {
            Step(number).commit();
            tokio::task::yield_now().await;
            tokio::spawn(Scope::new().wrap(async move { Step(number + 1).commit() }))
                .await
                .unwrap();
        })
    };
    let (first, second) = tokio::join!(steps(10), steps(20));
    assert_eq!((numbers(&first), numbers(&second)), (vec![10, 11], vec![20, 21]));
}

#[test]
fn a_capture_ends_when_its_code_panics() {
    assert!(panic::catch_unwind(|| capture(|| panic!("this is meant to happen"))).is_err());
    assert!(!Rare::is_enabled());
}

#[test]
fn large_text_and_threads_are_captured() {
    #[derive(Event)]
    struct Handover(thread::Thread, String);

    let worker = thread::Builder::new().name("worker".to_owned()).spawn(|| ()).unwrap();
    let events = capture(|| Handover(worker.thread().clone(), "x".repeat(50_000)).commit());
    assert_eq!(events[0].get::<read::Thread>("0").unwrap().name().unwrap(), "worker");
    assert_eq!(events[0].get::<String>("1").unwrap().len(), 50_000);
}

#[test]
fn hooks_run_on_demand_but_not_those_of_another_capture() {
    let _shared = Rare::periodic(|| Rare(1).commit());
    let mut foreign = None;
    capture(|| foreign = Some(Rare::periodic(|| Rare(2).commit())));
    let events = capture(|| {
        let _own = Rare::periodic(|| Rare(3).commit());
        run_hooks::<Rare>();
        run_hooks::<Rare>();
    });
    assert_eq!(numbers(&events), [1, 3, 1, 3]);
}

#[test]
fn a_scope_that_outlived_its_capture_does_not_take_events_from_another() {
    let mut kept = None;
    capture(|| kept = Some(Scope::current()));
    let events = capture(|| kept.unwrap().run(|| Step(1).commit()));
    assert_eq!(numbers(&events), [1]);
}
