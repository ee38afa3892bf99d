//! What it costs to outlive a crash: in a commit, and in recovering a full recording.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::read::build_rjfr;
use crate::always_on::crash::Task;
use crate::case::Case;
use crate::harness::{Harness, Sample, stdout_of};
use crate::job::Load;
use crate::markdown::Column::{Number, Text};
use crate::markdown::{self, count, figure};
use crate::options::Options;
use crate::output::{JFR_FILE, Output};
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};
use crate::trial::Trial;

/// The default `maxsize`.
const FULL: u64 = 250 << 20;

const MEMORIES: [&str; 2] = ["bufferpath=/dev/shm", "bufferpath=off"];

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    if !options.includes(&Contender::of::<Jfr>()) {
        return Ok(Vec::new());
    }
    let mut targets = print_commits(harness, options)?;
    targets.push(print_recovery(harness, options)?);
    Ok(targets)
}

fn print_commits(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for case in [Case::Instant, Case::RepeatedStack] {
        let events_per_thread = case.events() / if options.quick { 50 } else { 1 };
        let load = Load {
            case,
            threads: 1,
            events_per_thread,
            time_limit: None,
            pace: None,
            warm_up: true,
        };
        let (mut best, mut lossy) = ([f64::INFINITY; 2], false);
        // In turns, so that a noisy stretch cannot spoil all the runs of one. To tell 5% takes many.
        for _ in 0..3 * options.rounds() {
            for (best, memory) in best.iter_mut().zip(MEMORIES) {
                let sample = harness.run_with(
                    &Contender::of::<Jfr>(),
                    load,
                    &[("JFR_CONFIGURE", memory)],
                )?;
                *best = best.min(Sample::thread_ns_per_event(&sample));
                lossy |= sample.written() != sample.timing.committed;
            }
        }
        let ([shared, private], label) = (best, case.label());
        rows.push([label.into(), figure(shared), figure(private), figure(shared / private)]);
        let what = format!("{label}, in shared memory: times in private memory");
        targets.push(Target {
            what,
            bound: Bound::AtMost(1.05),
            measured: shared / private,
            lossy,
        });
    }
    let columns = [Text("case"), Number("shared ns"), Number("private ns"), Number("times")];
    markdown::print("A commit into shared and into private memory", columns, &rows);
    Ok(targets)
}

fn print_recovery(harness: &Harness, options: &Options) -> Result<Target> {
    let (rjfr, folder) = (build_rjfr()?, harness.folder()?);
    let (recovered, copied) = (folder.path().join(JFR_FILE), folder.path().join("copy"));
    let buffers = tempfile::tempdir_in("/dev/shm")?;
    let task = Task { bytes: if options.quick { FULL / 10 } else { FULL } };
    let committed = crash(harness, task, folder.path(), buffers.path())?;

    let (mut best, mut bytes) = ([Duration::MAX; 2], 0);
    for _ in 0..options.rounds() {
        _ = fs::remove_file(&recovered);
        let start = Instant::now();
        stdout_of(
            Command::new(&rjfr).arg("recover").arg(folder.path()).arg("--output").arg(&recovered),
        )?;
        let (recovery, start) = (start.elapsed(), Instant::now());
        bytes = fs::copy(&recovered, &copied)?;
        // `rjfr recover` waits for the disk, so the copy does too.
        fs::File::open(&copied)?.sync_all()?;
        best = [best[0].min(recovery), best[1].min(start.elapsed())];
        fs::remove_file(&copied)?;
    }
    let written = Output::of_jfr_file(folder.path())?.events;
    let [recovery, copy] = best.map(|time| time.as_secs_f64() * 1e3);
    let columns = ["MB", "ms", "copy ms", "times a copy", "written", "committed"];
    let [megabytes, ms, copy_ms, times] =
        [bytes as f64 / 1e6, recovery, copy, recovery / copy].map(figure);
    let row = [megabytes, ms, copy_ms, times, count(written), count(committed)];
    markdown::print("Recovering a recording after a kill", columns.map(Number), &[row]);
    let what = "recovering: times a synced copy".into();
    Ok(Target {
        what,
        bound: Bound::AtMost(3.0),
        measured: recovery / copy,
        lossy: written != committed,
    })
}

/// Gives how many events the process had committed.
fn crash(harness: &Harness, task: Task, base: &Path, buffers: &Path) -> Result<u64> {
    let mut command = harness.trial_command(&Trial::Crash(task), base)?;
    command.env("JFR_CONFIGURE", format!("bufferpath={}", buffers.display()));
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let line = child.stdout.take().and_then(|said| BufReader::new(said).lines().next());
    child.kill()?;
    child.wait()?;
    Ok(line.context("the process has ended before its time")??.parse()?)
}
