//! The child process: runs one job on a Rust recorder, and prints its timing.

use std::process;
use std::sync::Barrier;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::job::{Job, Load, Timing};
use crate::machine;
use crate::recorders::{self, Launch, Recorder};

/// The warm-up shares its output with the timed run, so it is kept to a small part of it.
const WARM_UP_DIVISOR: u32 = 20;

pub fn main(job: &str) -> Result<()> {
    let job: Job = serde_json::from_str(job)?;
    let contender = recorders::all().into_iter().find(|contender| contender.name == job.recorder);
    let Some(Launch::Rust(measure)) = contender.map(|contender| contender.launch) else {
        bail!("there is no Rust recorder named {:?}", job.recorder);
    };
    println!("{}", serde_json::to_string(&measure(&job)?)?);
    Ok(())
}

pub fn measure<R: Recorder>(job: &Job) -> Result<Timing> {
    let load = job.load;
    let (_, commit) = (R::CASES.iter().find(|(case, _)| *case == load.case))
        .with_context(|| format!("{} cannot do the case {:?}", R::NAME, load.case))?;
    let recorder = R::start(load.case, &job.folder)?;
    let commit = |count| commit(&recorder, count);

    let mut untimed = 0;
    if load.warm_up {
        let warm_up = Load {
            events_per_thread: load.events_per_thread / u64::from(WARM_UP_DIVISOR),
            time_limit: load.time_limit.map(|limit| limit / WARM_UP_DIVISOR),
            ..load
        };
        untimed = on_threads(warm_up, &commit).events;
        recorder.settle()?;
    }

    let cpu_before = machine::process_cpu()?;
    let Work { events, time } = on_threads(load, &commit);
    recorder.finish()?;
    let cpu = machine::process_cpu()? - cpu_before;

    Ok(Timing {
        events,
        committed: untimed + events,
        thread_ns: time.as_nanos().try_into()?,
        cpu_ns: cpu.as_nanos().try_into()?,
        peak_bytes: Some(machine::peak_resident_bytes()?),
    })
}

#[derive(Default)]
pub struct Work {
    events: u64,
    time: Duration,
}

impl Work {
    pub fn ns_per_event(&self) -> f64 {
        self.time.as_nanos() as f64 / self.events as f64
    }
}

/// Commits the load on threads that start together, and that all live until the last is done.
pub fn on_threads(load: Load, commit: &(dyn Fn(u64) + Sync)) -> Work {
    let barrier = Barrier::new(load.threads as usize);
    let committer = || {
        barrier.wait();
        let work = in_batches(load, commit);
        barrier.wait();
        work
    };
    thread::scope(|scope| {
        let spawn = |_| spawn_committer(scope, load.threads.into(), committer);
        let threads: Vec<_> = (0..load.threads).map(spawn).collect();
        threads.into_iter().fold(Work::default(), |sum, thread| {
            let work = thread.join().expect("a committing thread panicked");
            Work { events: sum.events + work.events, time: sum.time + work.time }
        })
    })
}

/// Starts a thread that will wait for the others at a barrier, or ends the process.
pub fn spawn_committer<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    of_threads: u64,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let builder = thread::Builder::new().name("committer".into());
    builder.spawn_scoped(scope, work).unwrap_or_else(|error| {
        // Unwinding would wait for the other threads, which wait at the barrier.
        eprintln!("cannot start {of_threads} threads: {error}");
        process::exit(1)
    })
}

fn in_batches(load: Load, commit: &dyn Fn(u64)) -> Work {
    let time_limit = load.time_limit.unwrap_or(Duration::MAX);
    let mut work = Work::default();
    let start = Instant::now();
    while work.events < load.events_per_thread && work.time < time_limit {
        let count = load.case.batch().min(load.events_per_thread - work.events);
        commit(count);
        work = Work { events: work.events + count, time: start.elapsed() };
        if let Some(pace) = load.pace {
            thread::sleep(pace.mul_f64(work.events as f64).saturating_sub(work.time));
        }
    }
    work
}
