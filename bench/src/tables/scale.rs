//! `jfr` alone, with very many events and very many threads.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::case::Case;
use crate::harness::Harness;
use crate::job::Load;
use crate::markdown::{self, Column, count, figure};
use crate::options::Options;
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};

/// Buffers are taken as needed, so the peak moves a little with the writer's worst delay.
const FLAT: Bound = Bound::AtMost(1.25);

/// At full speed a thread makes a gigabyte a second, and a long run would measure the disk.
const PACE: Duration = Duration::from_nanos(200);

pub fn print_memory(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    let least = if options.quick { 10_000 } else { 1_000_000 };
    let loads = [least, 10 * least, 100 * least]
        .map(|events| Load { pace: Some(PACE), ..load(Case::Instant, 1, events) });
    let runs = print("Memory as the events grow, at 5 million a second", &loads, harness, options)?;
    let [.., fewer, most] = runs.as_slice() else { return Ok(Vec::new()) };
    Ok(vec![Target {
        what: format!(
            "peak memory after {} events: times that after {}",
            count(most.committed),
            count(fewer.committed)
        ),
        bound: FLAT,
        measured: most.peak_bytes as f64 / fewer.peak_bytes as f64,
        lossy: runs.iter().any(|run| run.missing() > 0),
    }])
}

pub fn print_threads(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    let loads = [Case::Instant, Case::RepeatedStack].map(|case| load(case, 5_000, 10));
    let runs = print("Many live threads", &loads, harness, options)?;
    let target = |run: &Run| Target {
        what: format!("{}, on {} threads: events lost", run.load.case.label(), run.threads()),
        bound: Bound::AtMost(0.0),
        measured: run.missing() as f64,
        lossy: false,
    };
    Ok(runs.iter().map(target).collect())
}

fn load(case: Case, threads: u32, events_per_thread: u64) -> Load {
    Load { case, threads, events_per_thread, time_limit: None, pace: None, warm_up: false }
}

/// Runs once each load that the filters let through.
fn print(heading: &str, loads: &[Load], harness: &Harness, options: &Options) -> Result<Vec<Run>> {
    use Column::{Number, Text};
    let ours = Contender::of::<Jfr>();
    let mut runs = Vec::new();
    for &load in loads {
        if options.includes(&ours) && options.cases().contains(&load.case) {
            let sample = harness.run(&ours, load)?;
            runs.push(Run {
                load,
                committed: sample.timing.committed,
                written: sample.written(),
                peak_bytes: sample.timing.peak_bytes.context("the child gave no peak memory")?,
            });
        }
    }
    let columns = [
        Text("case"),
        Number("threads"),
        Number("peak MiB"),
        Number("written"),
        Number("committed"),
    ];
    markdown::print(heading, columns, &runs.iter().map(Run::row).collect::<Vec<_>>());
    Ok(runs)
}

struct Run {
    load: Load,
    committed: u64,
    written: u64,
    peak_bytes: u64,
}

impl Run {
    fn missing(&self) -> u64 {
        self.committed.abs_diff(self.written)
    }

    fn threads(&self) -> String {
        count(self.load.threads.into())
    }

    fn row(&self) -> [String; 5] {
        [
            self.load.case.label().into(),
            self.threads(),
            figure(self.peak_bytes as f64 / f64::from(1 << 20)),
            count(self.written),
            count(self.committed),
        ]
    }
}
