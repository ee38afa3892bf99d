//! Thousands of live threads that each commit a few events, all at the same moment.

use anyhow::{Context, Result};

use crate::case::Case;
use crate::harness::Harness;
use crate::job::Load;
use crate::markdown::{self, Column, count, figure};
use crate::options::Options;
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};

const THREADS: u32 = 5_000;

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    use Column::{Number, Text};
    let (ours, threads) = (Contender::of::<Jfr>(), count(THREADS.into()));
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for case in [Case::Instant, Case::RepeatedStack] {
        if !options.includes(&ours) || !options.cases().contains(&case) {
            continue;
        }
        let sample = harness.run(&ours, load(case))?;
        let (written, committed) = (sample.written(), sample.timing.committed);
        let peak_bytes = sample.timing.peak_bytes.context("the child gave no peak memory")?;
        rows.push([
            case.label().into(),
            threads.clone(),
            figure(peak_bytes as f64 / f64::from(1 << 20)),
            count(written),
            count(committed),
        ]);
        targets.push(Target {
            what: format!("{}, on {threads} threads: events lost", case.label()),
            bound: Bound::AtMost(0.0),
            measured: committed.abs_diff(written) as f64,
            lossy: false,
        });
    }
    let columns = [
        Text("case"),
        Number("threads"),
        Number("peak MiB"),
        Number("written"),
        Number("committed"),
    ];
    markdown::print("Many live threads", columns, &rows);
    Ok(targets)
}

fn load(case: Case) -> Load {
    Load {
        case,
        threads: THREADS,
        events_per_thread: 10,
        time_limit: None,
        pace: None,
        warm_up: false,
    }
}
