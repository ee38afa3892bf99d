//! However and whenever a process dies, each event that it has committed is recovered once.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::SystemTime;

use jfr_format::read::{Event, Reader, Thread};
use jfr_testing::workplace::Workplace;

use crate::scene::Scene;
use crate::victim::{Victim, only, ticks, up_to};

fn recovered(place: &Workplace) -> Vec<u64> {
    place.rjfr("recover repo --output out.jfr").succeeds();
    ticks(place.path("out.jfr"))
}

fn events(place: &Workplace, name: &str) -> Vec<Event> {
    Reader::open(place.path("out.jfr")).unwrap().only([name]).map(Result::unwrap).collect()
}

#[test]
fn a_kill_before_the_first_flush_loses_nothing() {
    let (place, before) = (Workplace::new(), SystemTime::now());
    Victim::start(&place).tell("tick 100, hand over").kill();
    assert_eq!(recovered(&place), up_to(100));
    for tick in events(&place, "test.Tick") {
        assert!(tick.stack_trace().unwrap().frames().count() > 3);
        assert!((before..SystemTime::now()).contains(&tick.start_time()));
    }
    let [handover] = events(&place, "test.Handover").try_into().unwrap();
    assert_eq!(handover.thread().unwrap().name().as_deref(), Some("giver"));
    assert_eq!(handover.get::<Thread>("to").unwrap().name().as_deref(), Some("taker"));
    assert_eq!(handover.get::<u64>("after").unwrap(), 7);
}

#[test]
fn a_signal_an_abort_or_a_stack_overflow_loses_nothing() {
    let ends = [
        ("term", libc::SIGTERM),
        ("fault", libc::SIGSEGV),
        ("abort", libc::SIGABRT),
        ("overflow", libc::SIGABRT),
    ];
    for (end, signal) in ends {
        let place = Workplace::new();
        let mut victim = Victim::with(&place, "framenames=off");
        victim.tell("tick 50, rotate, tick 50");
        if end == "term" {
            let line = format!("kill -TERM {}", victim.pid());
            assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
        } else {
            victim.send(end);
        }
        assert_eq!(victim.death().signal(), Some(signal), "{end}");
        assert_eq!(recovered(&place), up_to(100), "{end}");
    }
}

/// Kills it amid drains and rotations, and gives how many ticks it had acknowledged.
fn kill_in_a_flood(place: &Workplace, least: u64) -> u64 {
    let mut victim = Victim::with(place, "maxchunksize=1m");
    victim.tell("hand over").send("flood");
    let acknowledged = std::iter::repeat_with(|| victim.hear()).find(|&count| count >= least);
    victim.kill();
    acknowledged.unwrap()
}

#[test]
fn a_kill_under_load_loses_and_repeats_nothing() {
    for least in [20_000, 27_000, 55_000, 110_000] {
        let place = Workplace::new();
        let acknowledged = kill_in_a_flood(&place, least);
        let ticks = recovered(&place);
        assert!(ticks.len() as u64 >= acknowledged && ticks == up_to(ticks.len() as u64));
    }
}

#[test]
fn a_stack_that_the_process_had_named_keeps_its_names() {
    let place = Workplace::new();
    Victim::with(&place, "framenames=symbols").tell("tick 1, rotate, tick 1, hand over").kill();
    assert_eq!(recovered(&place), up_to(2));
    let stacks: Vec<_> =
        events(&place, "test.Tick").iter().map(|it| format!("{:?}", it.stack_trace())).collect();
    assert!(stacks[0].contains("obey") && stacks[0] == stacks[1], "{stacks:?}");
}

#[test]
fn with_private_buffers_what_was_flushed_is_recovered() {
    let place = Workplace::new();
    Victim::with(&place, "bufferpath=off,framenames=off").tell("tick 30, rotate").kill();
    let outcome = place.rjfr("recover repo --output out.jfr");
    assert!(outcome.code == Some(0) && outcome.stderr.contains("in private memory"), "{outcome:?}");
    assert_eq!(ticks(place.path("out.jfr")), up_to(30));
}

#[test]
fn buffers_alone_give_the_last_events() {
    let (before, Scene { place, .. }) = (SystemTime::now(), Scene::new());
    let outcome = place.rjfr(&format!("recover {} --output out.jfr", only(&place, "shm")));
    outcome.fails(0, &format!("the earlier ones went to ~/{}", only(&place, "repo")));
    assert_eq!(ticks(place.path("out.jfr")), up_to(200)[100..]);
    let is_timely = |tick: &Event| (before..SystemTime::now()).contains(&tick.start_time());
    assert!(events(&place, "test.Tick").iter().all(is_timely));
}

#[test]
fn a_live_process_is_refused_and_not_disturbed() {
    let place = Workplace::new();
    let mut victim = Victim::start(&place);
    victim.tell("tick 5");
    for input in ["repo".to_owned(), only(&place, "repo"), only(&place, "shm")] {
        let refusal = format!("its process ({}) still runs", victim.pid());
        place.rjfr(&format!("recover {input} --output out.jfr")).fails(1, &refusal);
    }
    assert_eq!(place.names(), ["repo", "shm"]);
    victim.tell("tick 5").kill();
    assert_eq!(recovered(&place), up_to(10));
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn both_jdks_open_what_is_recovered() {
    let (flooded, early) = (Workplace::new(), Workplace::new());
    kill_in_a_flood(&flooded, 60_000);
    Victim::start(&early).tell("tick 3, rotate, tick 3, hand over").kill();
    let scene = Scene::new();
    for jdk in [17, 25] {
        let printed = scene.place.jfr(jdk, "print --json alone.jfr").succeeds();
        assert_eq!(printed.matches("\"test.Tick\"").count(), 100);
    }
    for place in [flooded, early, scene.place] {
        let count = recovered(&place).len().to_string();
        for jdk in [17, 25] {
            let summary = place.jfr(jdk, "summary out.jfr").succeeds();
            let row = summary.lines().find(|line| line.contains("test.Tick")).unwrap();
            assert_eq!(row.split_whitespace().nth(1), Some(&*count));
            let printed = place.jfr(jdk, "print --events test.Handover out.jfr").succeeds();
            for part in ["to = \"taker\"", "eventThread = \"giver\"", "stackTrace = ["] {
                assert!(printed.contains(part), "{printed}");
            }
        }
        assert!(place.jfr(25, "view events-by-name out.jfr").succeeds().contains("test.Tick"));
    }
}
