//! When the writing of a file fails or is interrupted, `rjfr` says so and leaves nothing behind.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use jfr_testing::workplace::Workplace;

use crate::fixtures::{BUFFERS, REPOSITORY, fixture, leftovers};

/// A workplace with leftovers, the recording `a.jfr`, and `two.jfr` with two chunks.
fn inputs() -> Workplace {
    let place = leftovers();
    let recording = fs::read(fixture("recording.jfr")).unwrap();
    place.write("a.jfr", &recording).write("two.jfr", recording.repeat(2));
    place
}

/// The arguments of the commands that write a file from those inputs.
fn writers() -> [String; 7] {
    [
        &format!("recover {REPOSITORY} --buffers {BUFFERS} --output out.jfr"),
        "assemble a.jfr out.jfr",
        "disassemble --max-chunks 1 two.jfr",
        "scrub a.jfr out.jfr",
        "convert a.jfr --output out.pftrace",
        "report a.jfr --output out.html",
        "configure a.jfr --output out.jfc",
    ]
    .map(str::to_owned)
}

/// A shell that runs `setup`, and then becomes `rjfr` with these arguments.
fn rjfr_after(place: &Workplace, setup: &str, arguments: &str) -> Command {
    let mut command = place.command("sh".as_ref());
    command.args(["-c", &format!("{setup}; exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_rjfr")]);
    command
}

#[track_caller]
fn assert_fails(mut command: Command, cause: &str) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let said = String::from_utf8_lossy(&stderr);
    assert_eq!((status.code(), &*stdout), (Some(1), &[][..]), "{command:?}: {said}");
    assert!(said.contains("cannot write") && said.contains(cause), "{command:?}: {said}");
}

#[test]
fn a_limit_on_the_size_of_files_gives_a_message_and_leaves_nothing() {
    let place = inputs();
    let before = place.names();
    for arguments in writers() {
        assert_fails(rjfr_after(&place, "ulimit -f 1", &arguments), "File too large");
        assert_eq!(place.names(), before, "{arguments}");
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn a_failure_that_only_the_sync_or_the_close_reports_is_an_error() {
    let place = inputs();
    place.write("disk.c", include_str!("failing_disk.c"));
    place.run("cc".as_ref(), "-shared -fPIC -o disk.so disk.c").succeeds();
    place.write("redirected", "");
    let before = place.names();
    let fail = |call: &str, arguments: &str| {
        let setup = format!("export LD_PRELOAD=./disk.so FAILING_CALL='{call}'");
        assert_fails(rjfr_after(&place, &setup, arguments), "No space left");
    };
    for call in ["fsync", "close"] {
        for arguments in writers() {
            fail(call, &arguments);
            assert_eq!(place.names(), before, "{arguments}");
        }
        for command in ["convert --format folded", "report", "configure"] {
            fail(call, &format!("{command} a.jfr --output - > redirected"));
        }
    }
    fail("fsync of the folder", &writers()[0]);
}

/// Starts a command that has begun its file, and waits for its input.
fn start_writing(place: &Workplace, setup: &str) -> Child {
    let mut command = rjfr_after(place, setup, "scrub - out.jfr");
    let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while place.names().is_empty() {
        assert!(Instant::now() < deadline, "no file was begun");
        thread::sleep(Duration::from_millis(5));
    }
    child
}

fn send(signal: i32, child: &Child) {
    let line = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

#[test]
fn a_signal_ends_the_command_and_leaves_nothing() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let place = Workplace::new();
        // The tests may have been started with the signal ignored, which a shell cannot undo.
        #[allow(unsafe_code)]
        // SAFETY: no handler is involved, and these tests do not rely on ignoring the signal.
        unsafe {
            libc::signal(signal, libc::SIG_DFL)
        };
        let mut child = start_writing(&place, "true");
        let _open_input = child.stdin.take();
        send(signal, &child);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(place.names(), [""; 0]);
    }
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let place = Workplace::new();
    let mut child = start_writing(&place, "trap '' HUP");
    send(libc::SIGHUP, &child);
    let mut recording = fs::File::open(fixture("recording.jfr")).unwrap();
    std::io::copy(&mut recording, &mut child.stdin.take().unwrap()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(place.names(), ["out.jfr"]);
}
