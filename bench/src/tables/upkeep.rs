//! What it costs to leave a recording on, in a process that is idle or moderately busy.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::always_on::upkeep::{Outcome, Task};
use crate::case::Case;
use crate::harness::{Harness, stdout_of};
use crate::job::Load;
use crate::markdown::{self, Column, NONE, count, figure};
use crate::options::Options;
use crate::output::JFR_EVENT;
use crate::recorders::{Contender, Jfr, jdk};
use crate::target::{Bound, Target};
use crate::trial::Trial;

const IDLE: &str = "idle";
const BUSY: &str = "100,000 events a second";
const NO_NAMES: &str = "framenames=off";

const THREADS: u32 = 4;
const PACE: Duration = Duration::from_micros(10 * THREADS as u64);

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    use Column::{Number, Text};
    let (ours, peer) = (Contender::of::<Jfr>(), jdk::contender());
    if !options.includes(&ours) {
        return Ok(Vec::new());
    }
    let unit = Duration::from_millis(if options.quick { 100 } else { 1000 });
    let (settle, watch) = (3 * unit, 10 * unit);
    let busy = Load {
        case: Case::RandomStacks,
        threads: THREADS,
        // Enough to fill a chunk and begin the next.
        events_per_thread: (6 * unit).div_duration_f64(PACE) as u64,
        time_limit: None,
        pace: Some(PACE),
        warm_up: false,
    };

    // They mostly sleep, and only their CPU time counts, so they can run at the same time.
    let folder = harness.folder()?;
    let jdk = options.includes(&peer).then(|| harness.jdk()).transpose()?;
    let java = jdk.map(|jdk| jdk.idle_command(folder.path(), settle, watch));
    let (idle, theirs) = thread::scope(|scope| {
        let run = |mut java| Ok(serde_json::from_str(&stdout_of(&mut java)?)?);
        let theirs = scope.spawn(move || -> Result<Option<Outcome>> { java.map(run).transpose() });
        let idle = with_and_without_names(harness, Task::Idle { settle, watch }, "name=always");
        (idle, theirs.join().expect("the JDK's runner panicked"))
    });
    let [idle, idle_unnamed] = idle?;
    let start = format!("name=always,{JFR_EVENT}#stackTrace=true");
    let [busy, busy_unnamed] = with_and_without_names(harness, Task::Busy(busy), &start)?;

    let unnamed = format!("{}, {NO_NAMES}", ours.label);
    let mut rows = vec![row(IDLE, ours.label, &idle), row(IDLE, &unnamed, &idle_unnamed)];
    rows.extend(theirs?.map(|theirs| row(IDLE, peer.label, &theirs)));
    rows.extend([row(BUSY, ours.label, &busy), row(BUSY, &unnamed, &busy_unnamed)]);
    let columns =
        [Text("load"), Text("recorder"), Number("% of a core"), Number("added MB"), Number("lost")];
    markdown::print("A recording that is always on", columns, &rows);

    let memory = |load, outcome: &Outcome| Target {
        what: format!("always on, {load}, {NO_NAMES}: MB of memory added"),
        bound: Bound::AtMost(10.0),
        measured: outcome.added_bytes as f64 / 1e6,
        lossy: outcome.lost != Some(0),
    };
    let cpu = Target {
        what: format!("always on, {IDLE}: % of a core"),
        bound: Bound::AtMost(0.1),
        measured: idle.core_share * 100.0,
        lossy: false,
    };
    Ok(vec![cpu, memory(IDLE, &idle_unnamed), memory(BUSY, &busy_unnamed)])
}

fn with_and_without_names(harness: &Harness, task: Task, start: &str) -> Result<[Outcome; 2]> {
    let run = |configure| {
        harness.trial(&Trial::Upkeep(task), &[("JFR_START", start), ("JFR_CONFIGURE", configure)])
    };
    thread::scope(|scope| {
        let unnamed = scope.spawn(|| run(NO_NAMES));
        Ok([run("")?, unnamed.join().expect("a runner panicked")?])
    })
}

fn row(load: &str, recorder: &str, outcome: &Outcome) -> [String; 5] {
    [
        load.into(),
        recorder.into(),
        figure(outcome.core_share * 100.0),
        figure(outcome.added_bytes as f64 / 1e6),
        outcome.lost.map_or(NONE.into(), count),
    ]
}
