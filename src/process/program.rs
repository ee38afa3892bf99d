//! Which program this is.

use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, process};

use super::procfs::{self, Stat};
use super::{constant, os};
use crate::Event;

/// The program that is recorded, and where it runs
#[derive(Event)]
#[jfr(name = "rust.Process", label = "Process", category("Rust Application"))]
#[jfr(period = "beginChunk", stack_trace = false)]
struct Process {
    #[label("Process Identifier")]
    pid: u32,
    #[label("Executable")]
    executable: Option<PathBuf>,
    #[label("Process Start Time")]
    started: Option<SystemTime>,
    #[label("Host Name")]
    host: Option<String>,
}

/// The program's arguments. They may hold secrets, so this is off by default
#[derive(Event)]
#[jfr(name = "rust.CommandLine", label = "Command Line", category("Rust Application"))]
#[jfr(enabled = false, period = "beginChunk", stack_trace = false)]
struct CommandLine {
    #[label("Arguments")]
    arguments: String,
}

pub(super) fn install() {
    constant(|| {
        let (pid, executable) = (process::id(), env::current_exe().ok());
        Some(Process { pid, executable, started: start_time(), host: os::host_name() })
    });
    constant(|| {
        let quoted = env::args_os().map(|each| quote(&each.to_string_lossy()));
        Some(CommandLine { arguments: quoted.collect::<Vec<_>>().join(" ") })
    });
}

fn start_time() -> Option<SystemTime> {
    let stat = Stat::parse(&procfs::read("/proc/self/stat")?)?;
    SystemTime::now().checked_sub(os::time_since(stat.start)?)
}

/// Keeps the borders between arguments visible.
fn quote(argument: &str) -> String {
    let is_plain = |each: char| !each.is_whitespace() && each != '"';
    if !argument.is_empty() && argument.chars().all(is_plain) {
        argument.to_owned()
    } else {
        format!("{argument:?}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_argument_whose_borders_would_be_unclear_is_quoted() {
        let quoted = ["--port=80", "a b", "", "\"x"].map(quote);
        assert_eq!(quoted, ["--port=80", r#""a b""#, r#""""#, r#""\"x""#]);
    }
}
