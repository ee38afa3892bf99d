//! What the harness asks of a child process, and what the child answers.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::case::Case;

/// One measurement of one recorder.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub recorder: String,
    pub load: Load,
    /// An empty folder, for all that the recorder writes.
    pub folder: PathBuf,
}

/// The events that a job commits.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Load {
    pub case: Case,
    pub threads: u32,
    pub events_per_thread: u64,
    /// Ends the run early, so that a slow recorder does not hold up the benchmark.
    pub time_limit: Option<Duration>,
    /// The least time for each event, on average. Without it, threads commit as fast as they can.
    pub pace: Option<Duration>,
    /// Whether an untimed run comes first.
    pub warm_up: bool,
}

/// What a child measured.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    /// The events that were timed, on all threads.
    pub events: u64,
    /// The events committed to this output: the timed ones, and any that warmed it up.
    pub committed: u64,
    /// The time that passed in committing, summed over the threads.
    pub thread_ns: u64,
    /// The CPU time of the whole process, from the first timed event until the output is complete.
    pub cpu_ns: u64,
    /// The peak resident memory of the process.
    pub peak_bytes: Option<u64>,
}
