//! What the error profiler costs: time for each `Ok` and `Err`, and memory as the errors grow.

use std::time::Duration;

use anyhow::Result;

use crate::case::Case;
use crate::errors::{Outcome, Task};
use crate::harness::Harness;
use crate::job::Load;
use crate::markdown::{self, Column, NONE, count, figure};
use crate::options::Options;
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};
use crate::trial::Trial;

const STRETCH: Duration = Duration::from_millis(50);
const STRETCHES: u32 = 5;

/// About one cycle, by which the place of a function in memory can change its time.
const NOT_MEASURABLE: f64 = 0.4;

/// A call of so few nanoseconds needs the long batches of a disabled event.
const LOAD: Load = Load {
    case: Case::Disabled,
    threads: 1,
    events_per_thread: u64::MAX,
    time_limit: None,
    pace: None,
    warm_up: false,
};

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    if !options.includes(&Contender::of::<Jfr>()) {
        return Ok(Vec::new());
    }
    let mut targets = print_times(harness, options)?;
    targets.push(print_memory(harness, options)?);
    Ok(targets)
}

fn print_times(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    use Column::{Number, Text};
    let time_limit = Some(if options.quick { STRETCH / 25 } else { STRETCH });
    let row = |label, is_marked, fails, is_recorded, threads| {
        let load = Load { threads, time_limit, ..LOAD };
        let task = Task { is_marked, fails, is_recorded, load, stretches: STRETCHES };
        Row { label, task, runs: Vec::new() }
    };
    let mut rows = [
        row("`Ok`, unmarked", false, false, false, 1),
        row("`Ok`, no recording", true, false, false, 1),
        row("`Ok`, in a recording", true, false, true, 1),
        row("`Err`, unmarked", false, true, false, 1),
        row("`Err`, no recording", true, true, false, 1),
        row("`Err`, counted", true, true, true, 1),
        row("`Err`, counted on two threads", true, true, true, 2),
    ];
    for _ in 0..options.rounds() {
        for row in &mut rows {
            row.runs.push(harness.trial(&Trial::Errors(row.task), &[])?);
        }
    }
    let columns =
        [Text("result"), Number("ns"), Number("samples"), Number("counted"), Number("errors")];
    markdown::print("One call of a function with a `?`", columns, &rows.each_ref().map(Row::cells));

    let [bare_ok, idle_ok, ok, bare_err, idle_err, one, two] = &rows;
    let target = |row: &Row, unit, limit, measured| Target {
        what: format!("{}: {unit}", row.label),
        bound: Bound::AtMost(limit),
        measured,
        lossy: row.task.is_recorded && row.runs.iter().any(|run| run.counted != run.errors),
    };
    let over = |row, bare: &Row, limit| {
        target(row, "ns over unmarked", limit, row.nanoseconds() - bare.nanoseconds())
    };
    Ok(vec![
        over(idle_ok, bare_ok, NOT_MEASURABLE),
        over(ok, bare_ok, NOT_MEASURABLE),
        over(idle_err, bare_err, 1.0),
        target(one, "ns", 10.0, one.nanoseconds()),
        target(two, "times that on one", 1.5, two.nanoseconds() / one.nanoseconds()),
    ])
}

fn print_memory(harness: &Harness, options: &Options) -> Result<Target> {
    use Column::Number;
    let run = |events_per_thread| -> Result<Outcome> {
        let load = Load { events_per_thread, ..LOAD };
        let task = Task { is_marked: true, fails: true, is_recorded: true, load, stretches: 1 };
        harness.trial(&Trial::Errors(task), &[])
    };
    let least = if options.quick { 10_000 } else { 1_000_000 };
    let runs = [run(least)?, run(100 * least)?];
    let megabytes = |run: &Outcome| run.peak_bytes as f64 / 1e6;
    let cells = |run: &Outcome| [count(run.errors), count(run.counted), figure(megabytes(run))];
    let columns = [Number("errors"), Number("counted"), Number("peak MB")];
    markdown::print("Errors with distinct messages", columns, &runs.each_ref().map(cells));
    Ok(Target {
        what: "100 times the errors: MB of memory added".into(),
        bound: Bound::AtMost(1.0),
        measured: megabytes(&runs[1]) - megabytes(&runs[0]),
        lossy: runs.iter().any(|run| run.counted != run.errors),
    })
}

/// The runs of one task. The time is the best run's; counts are sums over all.
struct Row {
    label: &'static str,
    task: Task,
    runs: Vec<Outcome>,
}

impl Row {
    fn nanoseconds(&self) -> f64 {
        self.runs.iter().map(|run| run.nanoseconds).fold(f64::INFINITY, f64::min)
    }

    fn cells(&self) -> [String; 5] {
        let sum = |part: fn(&Outcome) -> u64| count(self.runs.iter().map(part).sum());
        let recorded = |part| if self.task.is_recorded { sum(part) } else { NONE.into() };
        [
            self.label.into(),
            figure(self.nanoseconds()),
            recorded(|run| run.samples),
            recorded(|run| run.counted),
            sum(|run| run.errors),
        ]
    }
}
