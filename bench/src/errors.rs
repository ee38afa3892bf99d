//! The child process of the errors table: calls a function that has one `?`, marked or not.

use std::fmt;
use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use jfr::Recording;
use jfr_format::read::Reader;
use serde::{Deserialize, Serialize};

use crate::job::Load;
use crate::output::JFR_FILE;
use crate::{child, machine};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Task {
    pub is_marked: bool,
    pub fails: bool,
    /// Whether a recording runs, with the default settings.
    pub is_recorded: bool,
    pub load: Load,
    /// How often the load is run.
    pub stretches: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// For each call, in the best stretch.
    pub nanoseconds: f64,
    pub errors: u64,
    /// The sum of the counts of `rust.ErrorStatistics`.
    pub counted: u64,
    pub samples: u64,
    pub peak_bytes: u64,
}

pub fn measure(task: &Task) -> Result<Outcome> {
    let start = || Recording::builder().destination(JFR_FILE).start();
    let recording = task.is_recorded.then(start).transpose()?;

    // No number comes twice, and so no message does.
    let calls = AtomicU64::new(0);
    let function = black_box(if task.is_marked { marked } else { unmarked });
    let batch = |count| {
        let first = calls.fetch_add(count, Relaxed);
        call(function, 2 * first + u64::from(task.fails), count);
    };
    let stretches = (0..task.stretches).map(|_| child::on_threads(task.load, &batch));
    let nanoseconds = stretches.map(|work| work.ns_per_event()).fold(f64::INFINITY, f64::min);
    recording.as_ref().map(Recording::stop).transpose()?;

    let errors = if task.fails { calls.into_inner() } else { 0 };
    let peak_bytes = machine::peak_resident_bytes()?;
    let mut outcome = Outcome { nanoseconds, errors, counted: 0, samples: 0, peak_bytes };
    if task.is_recorded {
        for event in Reader::open(JFR_FILE)? {
            let event = event?;
            match event.name() {
                "rust.ErrorStatistics" => outcome.counted += event.get::<u64>("count")?,
                "rust.Error" => outcome.samples += 1,
                _ => {}
            }
        }
    }
    Ok(outcome)
}

/// One loop for both functions, so that its place in memory favours neither.
#[inline(never)]
fn call(function: fn(u64) -> Result<u64, Odd>, first: u64, count: u64) {
    for step in 0..count {
        _ = black_box(function(first + 2 * step));
    }
}

#[jfr::record_errors]
fn marked(number: u64) -> Result<u64, Odd> {
    Ok(half(number)? + 1)
}

fn unmarked(number: u64) -> Result<u64, Odd> {
    Ok(half(number)? + 1)
}

#[inline(always)]
fn half(number: u64) -> Result<u64, Odd> {
    if number.is_multiple_of(2) { Ok(number / 2) } else { Err(Odd(number)) }
}

struct Odd(u64);

impl fmt::Display for Odd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is odd", self.0)
    }
}
