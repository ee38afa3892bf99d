//! `rjfr tail PID`.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::Value;

use crate::target::{RJFR, Target};

/// Gives the number of each tick as it is printed.
pub(crate) struct Tail {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Tail {
    pub(crate) fn start(target: &Target, flags: &[&str]) -> Self {
        let mut command = target.place.command(RJFR.as_ref());
        command.args(["tail", "--jsonl", "--events", "Tick", &target.pid.to_string()]).args(flags);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// All until it ends, which it must do with success.
    pub(crate) fn rest(mut self) -> Vec<u64> {
        let rest = self.by_ref().collect();
        let output = self.child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        rest
    }
}

impl Iterator for Tail {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.lines.next()?.unwrap().parse::<Value>().unwrap()["values"]["n"].as_u64()
    }
}

#[test]
fn it_waits_for_a_recording_outlasts_it_and_ends_with_the_program() {
    let mut target = Target::start();
    let mut tail = Tail::start(&target, &[]);
    let mut warning = String::new();
    BufReader::new(tail.child.stderr.as_mut().unwrap()).read_line(&mut warning).unwrap();
    assert!(warning.contains("no recording on disk"), "{warning}");

    target.rjfr("start PID name=a").succeeds();
    target.tick(1);
    assert_eq!(tail.next(), Some(1));
    target.rjfr("stop PID name=a").succeeds();
    target.rjfr("start PID name=b").succeeds();
    target.tick(2);
    assert_eq!(tail.next(), Some(2));
    target.tick(3);
    target.exit();
    assert_eq!(tail.rest(), [3]);
}

#[test]
fn it_ends_when_the_program_is_killed() {
    let mut target = Target::with(&[], &[("JFR_START", "name=a")]);
    target.tick(1);
    let mut tail = Tail::start(&target, &["--from-start"]);
    assert_eq!(tail.next(), Some(1));
    target.kill();
    assert!(tail.rest().is_empty());
}
