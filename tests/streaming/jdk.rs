//! We follow a JVM, and the JDK follows us.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::process::Command;

use jfr::read::Follower;
use jfr_testing::start;

use crate::events::{assert_each_once, number, step, steps};
use crate::program::{Program, Rerun, pause};

fn java(version: u32, options: &[&str], source: &str) -> Command {
    let variable = format!("JDK{version}_HOME");
    let home = env::var_os(&variable).unwrap_or_else(|| panic!("set {variable}"));
    let mut java = Command::new(Path::new(&home).join("bin/java"));
    java.args(options)
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/streaming").join(source));
    java
}

#[test]
#[ignore = "needs JDK 25"]
fn we_follow_a_jvm_across_rotations_to_its_exit() {
    let base = tempfile::tempdir().unwrap();
    let mut follower = Follower::open(base.path()).unwrap();
    let repository = format!("-XX:FlightRecorderOptions:repository={}", base.path().display());
    let options = [&repository, "-XX:StartFlightRecording"];
    let mut jvm = Program::start(&mut java(25, &options, "Produce.java"));

    let (mut numbers, mut chunks, mut live_parts) = (Vec::new(), BTreeSet::new(), 0);
    while let Some(part) = follower.next_part() {
        let (chunk, new) = part.unwrap();
        chunks.insert(chunk.start_time());
        live_parts += usize::from(!chunk.is_finished());
        for event in chunk.events_in(new, |_| true).map(Result::unwrap) {
            if event.name() == "test.Step" {
                assert_eq!(event.get::<String>("eventThread.javaName").unwrap(), "main");
                assert_eq!(event.stack_trace().unwrap().frames().next().unwrap().method(), "main");
                numbers.push(number(&event));
                if numbers.len() == 30_000 {
                    jvm.resume();
                }
            }
        }
    }
    assert_each_once(numbers, 0..30_010);
    assert!(chunks.len() >= 7 && live_parts > 0, "{} chunks, {live_parts} live", chunks.len());
    jvm.wait();
}

/// Pauses once the JDK can have seen a flush, and rotates just before it returns.
fn produce() -> jfr::Recording {
    let recording = start("");
    step(0);
    pause();
    steps(1..2_000);
    drop(start(""));
    steps(2_000..2_010);
    recording
}

/// Each JDK follows the base folder of a program that runs [`produce`].
fn followed_by_each_jdk(rerun: &Rerun, then: impl Fn(Program)) {
    for version in [17, 25] {
        let mut program = rerun.start();
        program.wait_for_pause();
        let mut jdk = Program::start(java(version, &[], "Follow.java").arg(rerun.base()));
        assert_eq!(jdk.lines().next().unwrap(), "0", "JDK {version}");
        program.resume();
        let numbers = jdk.lines().take(2_009).map(|line| line.parse().unwrap());
        assert_each_once(numbers, 1..2_010);
        program.wait();
        then(jdk);
    }
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdk_follows_us_across_rotations_and_ends_with_our_exit() {
    let rerun = Rerun::new(|| produce().detach());
    followed_by_each_jdk(&rerun, |mut jdk| {
        assert_eq!(jdk.lines().count(), 0);
        jdk.wait();
    });
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdk_gets_the_last_events_of_a_recording_that_is_dropped() {
    let rerun = Rerun::new(|| drop(produce()));
    followed_by_each_jdk(&rerun, drop);
}
