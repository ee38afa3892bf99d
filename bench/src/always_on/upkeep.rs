//! What a recording that `jfr::init` started costs its process. `java/Idle.java` is the JDK's twin.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jfr::Event;
use serde::{Deserialize, Serialize};

use crate::job::Load;
use crate::recorders::jfr::event;
use crate::workload::on_random_stacks;
use crate::{child, machine};

/// The recording is described by the environment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Task {
    /// Sleeps twice, and takes the CPU time of the second.
    Idle {
        settle: Duration,
        watch: Duration,
    },
    Busy(Load),
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// The CPU time of the whole process, for the time that passed.
    pub core_share: f64,
    /// The peak of resident memory, above what it was before the recording.
    pub added_bytes: u64,
    /// As the recorder counts them.
    pub lost: Option<u64>,
}

pub fn measure(task: &Task) -> Result<Outcome> {
    let resident = machine::reset_peak_resident_bytes()?;
    jfr::init()?;
    if let Task::Idle { settle, .. } = *task {
        thread::sleep(settle);
    }

    let (start, cpu_before) = (Instant::now(), machine::process_cpu()?);
    match *task {
        Task::Idle { watch, .. } => thread::sleep(watch),
        Task::Busy(load) => {
            let commit = |count| on_random_stacks(count, |request| event(request).commit());
            child::on_threads(load, &commit);
        }
    }
    let core_share = (machine::process_cpu()? - cpu_before).div_duration_f64(start.elapsed());

    let info = jfr::recordings().pop().context("JFR_START started no recording")?;
    let added_bytes = machine::peak_resident_bytes()?.saturating_sub(resident);
    Ok(Outcome { core_share, added_bytes, lost: Some(info.lost()) })
}
