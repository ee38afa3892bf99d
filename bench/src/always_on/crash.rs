//! Fills a recording and dies, so that there is something to recover.

use std::time::Duration;
use std::{process, thread};

use anyhow::Result;
use jfr::Event;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::recorders::{Jfr, jfr::event};
use crate::workload::repeat;

/// The repository is left in the folder that the environment names.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub bytes: u64,
}

/// Prints how many events it has committed, and waits to be killed.
pub fn fill(task: &Task) -> Result<()> {
    let recording = Jfr::builder(Case::Instant, "maxsize=0,overflow=block")?.start()?;
    let mut committed = 0;
    loop {
        let is_full = recording.info()?.size() >= task.bytes;
        repeat(10_000, |request| event(request).commit());
        committed += 10_000;
        if is_full {
            break;
        }
    }
    println!("{committed}");
    thread::sleep(Duration::from_secs(60));
    process::exit(1)
}
