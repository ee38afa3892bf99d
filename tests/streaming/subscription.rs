//! Subscriptions: what they get, and that a bad one harms nobody.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fmt, fs, panic, thread};

use jfr::{Event, Missed, Subscription, SubscriptionBuilder, read};
use jfr_testing::late::Late;
use jfr_testing::{dump, isolated, start};

use crate::events::{Note, PATIENCE, Step, assert_each_once, is_own, load, number, step, steps};
use crate::program::Rerun;

fn to_steps() -> SubscriptionBuilder {
    Subscription::builder().subscribe("test.Step")
}

fn collect(builder: SubscriptionBuilder) -> (Subscription, Receiver<read::Event>) {
    let (sender, events) = mpsc::channel();
    (builder.start(move |event| sender.send(event).unwrap()).unwrap(), events)
}

fn told(builder: SubscriptionBuilder) -> (SubscriptionBuilder, Receiver<Missed>) {
    let (sender, missed) = mpsc::channel();
    (builder.on_missed(move |missed| sender.send(missed).unwrap()), missed)
}

fn numbers(events: Receiver<read::Event>) -> Vec<u64> {
    events.iter().map(|event| number(&event)).collect()
}

fn repository_size() -> u64 {
    let folder = fs::read_dir("../repository").unwrap().next().unwrap().unwrap().path();
    fs::read_dir(folder).unwrap().filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
}

#[test]
fn events_come_while_it_runs_on_a_thread_of_its_own_and_late_types_too() {
    isolated("", || {
        let (sender, seen) = mpsc::channel();
        let builder = to_steps().subscribe("sample.*");
        let subscription = builder.start(move |event| {
            let thread = thread::current().name().unwrap().to_owned();
            sender.send(format!("{} on {thread}", event.name())).unwrap();
        });
        step(0);
        assert_eq!(seen.recv_timeout(PATIENCE).unwrap(), "test.Step on jfr-subscriber");
        Late.commit();
        assert_eq!(
            seen.recv_timeout(PATIENCE).unwrap(),
            jfr_testing::late::NAME.to_owned() + " on jfr-subscriber"
        );
        subscription.unwrap().stop();
        assert!(!Step::is_enabled());
        assert_eq!(fs::read_dir("../repository").unwrap().count(), 0);
    });
}

#[test]
fn each_event_comes_once_across_rotations_under_load() {
    isolated("maxchunksize=64k", || {
        let recording = start("overflow=block");
        step(u64::MAX);
        let [(first, all), (second, all_too)] = [to_steps(), to_steps()].map(collect);
        load(200_000);
        drop((first, second));
        step(u64::MAX);
        drop(recording);
        assert_each_once(numbers(all), 0..200_000);
        assert_each_once(numbers(all_too), 0..200_000);
    });
}

#[test]
fn it_gets_only_what_its_own_settings_ask_for() {
    isolated("framenames=off", || {
        let _recording = start("settings=all");
        let (slow, slow_steps) = collect(to_steps().set("*#threshold", "5 ms"));
        let all = Subscription::builder().subscribe("*");
        let (others, notes) = collect(all.set("test.*#enabled", "false"));
        for number in [0, 4, 5, 6] {
            Step { number }.commit_with_duration(Duration::from_millis(number));
        }
        Note { text: "a" }.commit();
        drop((slow, others));
        assert_eq!(numbers(slow_steps), [5, 6]);
        let names = notes.iter().map(|it| it.name().to_owned()).filter(|name| is_own(name));
        assert_eq!(names.collect::<Vec<_>>(), ["other.Note"]);
    });
}

#[test]
fn a_blocked_subscriber_stalls_nobody_and_is_told_exactly_what_it_missed() {
    isolated("", || {
        let (builder, missed) = told(to_steps().max_size(200_000));
        let (release, gate) = mpsc::channel::<()>();
        let (sender, got) = mpsc::channel();
        let blocked = builder.start(move |event| {
            sender.send(number(&event)).unwrap();
            _ = gate.recv();
        });
        step(0);
        assert_eq!(got.recv_timeout(PATIENCE), Ok(0));

        let (healthy, all) = collect(to_steps());
        let recording = start("overflow=block,settings=all,*#stackTrace=false");
        for number in 1..200_000 {
            step(number);
            Note { text: "not counted" }.commit();
        }
        drop((recording, healthy));
        assert_each_once(numbers(all), 1..200_000);
        assert!(repository_size() < 400_000, "{}", repository_size());

        drop((release, blocked));
        let skipped: u64 = missed.iter().map(|missed| missed.skipped).sum();
        assert!(skipped > 100_000, "{skipped}");
        assert_each_once(got, 1 + skipped..200_000);
    });
}

#[test]
fn stop_waits_for_a_slow_subscriber() {
    isolated("", || {
        let (sender, got) = mpsc::channel();
        let subscription = to_steps().start(move |event| {
            thread::sleep(Duration::from_millis(5));
            sender.send(number(&event)).unwrap();
        });
        steps(0..50);
        subscription.unwrap().stop();
        assert_each_once(got.try_iter(), 0..50);
    });
}

#[test]
fn a_panic_costs_one_event_and_is_counted() {
    isolated("", || {
        let (builder, missed) = told(to_steps());
        let (sender, got) = mpsc::channel();
        let subscription = builder.start(move |event| {
            assert!(number(&event) >= 3);
            sender.send(number(&event)).unwrap();
        });
        steps(0..6);
        drop(subscription);
        assert_each_once(got, 3..6);
        assert_eq!(missed.iter().map(|missed| missed.panicked).sum::<u64>(), 3);
    });
}

#[test]
fn it_is_told_what_the_recorder_lost() {
    #[derive(Event)]
    #[name("test.Shown")]
    struct Shown<'a> {
        #[jfr(display)]
        value: &'a dyn fmt::Display,
    }

    isolated("", || {
        let (builder, missed) = told(Subscription::builder().subscribe("test.Shown"));
        let (subscription, events) = collect(builder);
        _ = panic::catch_unwind(|| Shown { value: &fmt::from_fn(|_| panic!()) }.commit());
        drop(subscription);
        assert_eq!(events.iter().count(), 0);
        assert_eq!(missed.iter().map(|it| (it.lost, it.skipped)).collect::<Vec<_>>(), [(1, 0)]);
    });
}

#[test]
fn a_callback_may_commit_and_drop_its_own_handle() {
    isolated("", || {
        let recording = start("");
        let (give, own) = mpsc::channel::<Subscription>();
        let (sender, got) = mpsc::channel();
        let subscription = to_steps().start(move |event| {
            if number(&event) == 0 {
                step(1);
                drop(own.recv());
                step(2);
            }
            sender.send(number(&event)).unwrap();
        });
        give.send(subscription.unwrap()).unwrap();
        step(0);
        assert_each_once(got, 0..2);
        assert_each_once(dump(&recording).iter().filter(|it| is_own(it.name())).map(number), 0..3);
    });
}

#[test]
#[cfg(unix)]
fn an_exit_serves_a_detached_subscriber_and_does_not_hang_on_a_blocked_one() {
    let rerun = Rerun::new(|| {
        to_steps().start(|_| thread::sleep(Duration::MAX)).unwrap().detach();
        to_steps().start(|event| println!("got {}", number(&event))).unwrap().detach();
        step(7);
    });
    let mut program = rerun.start();
    assert_eq!(program.lines().filter(|line| line.ends_with("got 7")).count(), 1);
    program.wait();
    assert_eq!(fs::read_dir(rerun.base()).unwrap().count(), 0);
}

#[test]
fn a_mistake_is_named_by_start() {
    let refusal = |builder: SubscriptionBuilder| builder.start(|_| {}).unwrap_err().to_string();
    assert!(refusal(Subscription::builder()).contains("give `subscribe` a name"));
    assert!(refusal(to_steps().subscribe("a.B,a.C")).contains("\"a.B,a.C\" is not a valid"));
    assert!(refusal(to_steps().set("*#threshold", "soon")).contains("\"soon\""));
}
