//! Times single commits at a steady rate, while the recording flushes, rotates and is dumped.

use std::cell::Cell;
use std::hint;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jfr::Event;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::output::{JFR_FILE, Output};
use crate::recorders::{Jfr, jfr::event};
use crate::workload::on_one_stack;

/// 100,000 events a second.
const PERIOD: Duration = Duration::from_micros(10);
/// Longer than a second, so that flushes fall between the dumps.
const DUMP_PERIOD: Duration = Duration::from_millis(1500);

/// The quantiles of [`Outcome`].
pub const QUANTILES: [f64; 5] = [0.5, 0.99, 0.999, 0.9999, 1.0];

/// Its files go into the working folder.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub case: Case,
    pub events: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// In nanoseconds, like the next.
    pub commit: [u32; QUANTILES.len()],
    pub empty: [u32; QUANTILES.len()],
    pub dumps: u64,
    pub written: u64,
}

pub fn measure(&Task { case, events }: &Task) -> Result<Outcome> {
    let recording = Jfr::builder(case, "")?.destination(JFR_FILE).start()?;
    let mut dumps = 0;
    let [commit, empty] = thread::scope(|scope| {
        let committer = scope.spawn(|| time_commits(events));
        while !committer.is_finished() {
            thread::sleep(DUMP_PERIOD);
            recording.dump(format!("{dumps}.jfr"))?;
            dumps += 1;
        }
        anyhow::Ok(committer.join().expect("the committing thread panicked"))
    })?;
    recording.stop()?;
    let written = Output::of_jfr_file(Path::new("."))?.events;
    Ok(Outcome { commit, empty, dumps, written })
}

/// The quantiles of the commits, and of an empty section after each.
fn time_commits(events: usize) -> [[u32; QUANTILES.len()]; 2] {
    // Not zeros, whose pages would first be touched while the clock runs.
    let times = vec![Cell::new([u32::MAX; 2]); events];
    let (start, done) = (Instant::now(), Cell::new(0));
    on_one_stack(events as u64, |request| {
        let due = start + PERIOD * done.get();
        while Instant::now() < due {
            hint::spin_loop();
        }
        let commit = time(|| event(request).commit());
        times[done.replace(done.get() + 1) as usize].set([commit, time(|| ())]);
    });
    [0, 1].map(|kind| {
        let mut times: Vec<_> = times.iter().map(|pair| pair.get()[kind]).collect();
        times.sort_unstable();
        QUANTILES.map(|quantile| times[(quantile * (events - 1) as f64) as usize])
    })
}

#[inline(always)]
fn time(section: impl FnOnce()) -> u32 {
    let start = Instant::now();
    section();
    start.elapsed().as_nanos().try_into().unwrap_or(u32::MAX)
}
