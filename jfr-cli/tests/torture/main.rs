//! Programs under load that are killed, or run for long. Each test has a short form, and a long one
//! that `checks/torture` runs.

#![cfg(target_os = "linux")]

mod kills;
mod ledger;
mod load;
mod soak;

use std::path::Path;
use std::process::Command;
use std::{env, thread};

/// Set in a child that is the program of the test that it runs.
const IS_PROGRAM: &str = "JFR_TORTURE_PROGRAM";

/// The calling test as a program that keeps all that it has in `folder`.
fn program(folder: &Path, configuration: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]).current_dir(folder);
    command.env(IS_PROGRAM, "1").env("JFR_REPOSITORY", folder.join("repository"));
    command.env("JFR_CONFIGURE", format!("bufferpath={},{configuration}", folder.display()));
    command
}

fn number_in(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().expect(variable))
}
