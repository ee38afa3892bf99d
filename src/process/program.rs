//! Which program this is. Not its arguments or its environment, which may hold secrets.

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
struct ProcessInformation {
    #[label("Process Identifier")]
    pid: u32,
    #[label("Executable")]
    executable: Option<PathBuf>,
    #[label("Process Start Time")]
    started: Option<SystemTime>,
    #[label("Host Name")]
    host: Option<String>,
}

pub(super) fn install() {
    constant(|| {
        let pid = process::id();
        let executable = env::current_exe().ok();
        Some(ProcessInformation { pid, executable, started: start_time(), host: os::host_name() })
    });
}

fn start_time() -> Option<SystemTime> {
    let stat = Stat::parse(&procfs::read("/proc/self/stat")?)?;
    SystemTime::now().checked_sub(os::time_since(stat.start)?)
}
