//! Clients that stall, leave or talk nonsense.

use std::io::{self, BufRead, Read, Write};
use std::thread;

use jfr_format::attach::{DOWNLOAD, MAX_REQUEST, Reply};
use jfr_testing::wait_until;

use crate::target::{Target, assert_has};

fn workers(target: &Target) -> usize {
    target.threads().iter().filter(|name| *name == "jfr-client").count()
}

/// Its dump is larger than a socket's buffer.
fn with_a_large_recording() -> Target {
    let mut target = Target::start(&[("JFR_START", "name=a")]);
    target.order("commit 4000");
    target
}

#[test]
fn what_is_not_a_command_gets_the_jdks_answer() {
    let target = Target::start(&[]);
    drop(target.connect());
    assert_eq!(
        target.raw(b"1\0getversion\0options\0\0\0"),
        "-1\nOperation getversion not recognized!"
    );
    assert_eq!(target.raw(b"GET / HTTP/1.1\r\n"), "101\n");
    assert_has(&target.raw(b"1\0jcmd\0\xff\0\0\0"), "not UTF-8");
    assert_has(
        &target.raw(&[&b"1\0jcmd\0"[..], &vec![b'x'; 40 * MAX_REQUEST]].concat()),
        "longer than 256 KiB",
    );
    assert_has(
        &target.raw(b"1\0jcmd\0GC.run\0\0\0"),
        "-1\njava.lang.IllegalArgumentException: Unknown diagnostic command",
    );
    assert_has(&target.raw(b"1\0jcmd\0JFR.check name=zz\0\0\0"), "0\nCould not find zz.");
}

#[test]
fn a_request_may_come_in_pieces() {
    let target = Target::start(&[]);
    let mut slow = target.connect();
    for byte in b"1\0jcmd\0help\0\0\0" {
        slow.write_all(&[*byte]).unwrap();
        target.done("help");
    }
    assert_has(&io::read_to_string(slow).unwrap(), "0\nThe following commands");
}

#[test]
fn those_that_stall_cost_no_thread_and_the_oldest_are_dropped() {
    let target = Target::start(&[]);
    let mut stalled: Vec<_> = (0..100).map(|_| target.connect()).collect();
    _ = stalled[99].write_all(b"1\0jcmd\0JFR.ch");
    assert_has(&target.done("JFR.check"), "No available recordings.");
    wait_until(|| workers(&target) == 0);
    let threads = std::fs::read_dir(format!("/proc/{}/task", target.pid())).unwrap().flatten();
    let tables = threads.flat_map(|thread| std::fs::read_dir(thread.path().join("fd")));
    let descriptors = tables.map(Iterator::count).max().unwrap();
    assert!(descriptors < 80, "{descriptors}");
    assert_eq!(stalled[0].read(&mut [0]).unwrap(), 0);
}

#[test]
fn those_that_never_read_their_dump_block_no_other() {
    let target = with_a_large_recording();
    let mut stalled: Vec<_> = (0..12).map(|_| target.send(DOWNLOAD)).collect();
    stalled.iter_mut().for_each(|client| assert!(!client.fill_buf().unwrap().is_empty()));
    let (reply, data) = target.ask(DOWNLOAD);
    assert!(reply.outcome.is_ok() && data.len() > 4_000_000, "{reply:?}");
    wait_until(|| workers(&target) <= 8);
    target.done("JFR.stop name=a");

    // Those that were dropped can tell, and the others still get all.
    let replies = stalled.iter_mut().map(|client| Reply::read(client, &mut io::sink()));
    let cut = replies.filter(|reply| !matches!(reply, Ok(Reply { outcome: Ok(_), .. }))).count();
    assert!((5..12).contains(&cut), "{cut}");
}

#[test]
fn one_that_leaves_early_raises_no_sigpipe() {
    let mut target = with_a_large_recording();
    for _ in 0..3 {
        target.send(DOWNLOAD).fill_buf().unwrap();
        drop(target.send("help"));
        target.connect().write_all(b"junk").unwrap();
    }
    target.done("JFR.check");
    wait_until(|| workers(&target) == 0);
    target.exit();
}

#[test]
fn more_commands_than_workers_are_all_answered() {
    let target = Target::start(&[("JFR_START", "name=a")]);
    thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| assert_has(&target.done("JFR.check"), "name=a"));
        }
    });
}
