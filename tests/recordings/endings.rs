//! What is written when the process ends: by an exit, a panic or an abort.

use std::os::unix::process::ExitStatusExt;
use std::process::{self, Command, Output};
use std::{env, panic, thread};

use jfr::Event;
use jfr_testing::start;
use tempfile::TempDir;

use crate::specimens::{item, items_in, names_in};

const MARK: &str = "JFR_TEST_IS_ENDING";

pub(crate) struct Ended {
    output: Output,
    folder: TempDir,
}

/// Runs the calling test again with these variables, and there runs `body` and exits.
pub(crate) fn run(variables: &[(&str, &str)], body: impl FnOnce()) -> Ended {
    if env::var_os(MARK).is_some() {
        body();
        process::exit(0);
    }
    let (folder, repository) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // An abort leaves its buffers.
    let configuration = format!("framenames=symbols,bufferpath={}", repository.path().display());
    let output = Command::new("sh")
        .args(["-c", "ulimit -c 0 && exec \"$@\"", "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .current_dir(&folder)
        .envs([(MARK, "1"), ("RUST_BACKTRACE", "0"), ("JFR_CONFIGURE", &configuration)])
        .env("JFR_REPOSITORY", repository.path())
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    Ended { output, folder }
}

impl Ended {
    pub(crate) fn assert_code(&self, code: i32) {
        let errors = String::from_utf8_lossy(&self.output.stderr);
        assert_eq!(self.output.status.code(), Some(code), "{errors}");
    }

    /// The items of each file, in the order of their names.
    fn files(&self) -> Vec<Vec<u64>> {
        names_in(&self.folder).iter().map(|name| items_in(self.folder.path().join(name))).collect()
    }
}

#[test]
fn an_exit_writes_those_that_ask_for_it() {
    let ended = run(&[], || {
        start("filename=a.jfr").detach();
        item(1).commit();
        start("dumponexit=true,disk=false").detach();
        for unwritten in ["", "filename=b.jfr,dumponexit=false", "filename=c.jfr,delay=1h"] {
            start(unwritten).detach();
        }
        start("dumponpanic=true").detach();
        item(2).commit();
    });
    ended.assert_code(0);
    assert_eq!(ended.files(), [vec![1, 2], vec![2]]);
}

#[test]
fn a_trigger_just_before_the_exit_is_written() {
    let ended = run(&[], || {
        start("dumponpanic=true,disk=false").detach();
        item(1).commit();
        jfr::trigger("giving up");
    });
    ended.assert_code(0);
    assert_eq!(ended.files(), [[1]]);
}

#[test]
fn a_panic_that_ends_the_program_leaves_one_file() {
    let ended = run(&[], || {
        let _recording = start("dumponpanic=true,filename=a.jfr");
        item(1).commit();
        panic!("on purpose");
    });
    ended.assert_code(101);
    assert_eq!(ended.files(), [[1]]);
}

#[test]
fn a_panic_that_ends_the_program_during_a_pause_is_written() {
    let ended = run(&[], || {
        start("dumponpanic=true,filename=a.jfr,dumponexit=false").detach();
        item(1).commit();
        panic::catch_unwind(|| panic!("on purpose")).unwrap_err();
        jfr_testing::wait_until(|| std::fs::exists("a.jfr").unwrap());
        item(2).commit();
        panic!("on purpose");
    });
    ended.assert_code(101);
    assert_eq!(ended.files(), [[1], [2]]);
}

#[test]
fn an_exit_from_the_programs_hook_waits_for_the_dump() {
    let ended = run(&[], || {
        panic::set_hook(Box::new(|_| process::exit(7)));
        start("dumponpanic=true").detach();
        item(1).commit();
        panic!("on purpose");
    });
    ended.assert_code(7);
    assert_eq!(ended.files(), [[1]]);
}

#[test]
fn a_hook_that_aborts_comes_after_the_dump() {
    let ended = run(&[], || {
        start("dumponpanic=true,disk=false").detach();
        panic::set_hook(Box::new(|_| process::abort()));
        item(1).commit();
        panic!("on purpose");
    });
    assert_eq!(ended.output.status.signal(), Some(libc::SIGABRT));
    assert_eq!(ended.files(), [[1]]);
}

#[test]
fn a_second_thread_that_panics_does_not_cut_the_dump_short() {
    let ended = run(&[], || {
        start("dumponpanic=true,disk=false").detach();
        panic::set_hook(Box::new(|_| process::abort()));
        item(1).commit();
        thread::spawn(|| panic!("on purpose"));
        panic!("on purpose");
    });
    assert_eq!(ended.output.status.signal(), Some(libc::SIGABRT));
    assert_eq!(ended.files(), [[1]]);
}

#[test]
fn a_fatal_panic_right_after_a_trigger_is_written() {
    let ended = run(&[], || {
        start("dumponpanic=true,filename=a.jfr,disk=false").detach();
        panic::set_hook(Box::new(|_| process::abort()));
        jfr::trigger("in trouble");
        jfr_testing::wait_until(|| std::fs::exists("a.jfr").unwrap());
        item(1).commit();
        panic!("on purpose");
    });
    assert_eq!(ended.output.status.signal(), Some(libc::SIGABRT));
    assert_eq!(ended.files(), [vec![], vec![1]]);
}
