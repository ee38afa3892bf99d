//! A recording's destination is written when the program ends.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::run::{Run, record};
use crate::workshop::{Build, scratch};

#[test]
#[ignore = "builds a program"]
fn a_program_built_to_abort_on_panic_writes_its_destination() {
    for ending in ["return", "exit"] {
        let event =
            record(&Build::LtoAbort.app(), "framenames=lines", &[ending]).only("marked.Work");
        assert_eq!(event.stack[0].path(), "marked::work", "{ending}");
    }
}

#[test]
#[ignore = "builds a program"]
fn a_panic_that_aborts_writes_the_destination() {
    let folder = scratch();
    let file = folder.path().join("run.jfr");
    let mut command = Command::new(Build::LtoAbort.app());
    command.arg(&file).arg("panic").env("JFR_REPOSITORY", folder.path()).current_dir(&folder);
    assert_eq!(command.output().unwrap().status.signal(), Some(libc::SIGABRT));
    let event = Run::of_file(&file, String::new()).only("marked.Work");
    assert_eq!(event.stack[0].path(), "marked::work");
}
