//! What a recorder really wrote.

use std::fs;
use std::path::Path;

use anyhow::Result;
use jfr_format::read::Reader;

/// The standard event's name, for `jfr` and the JDK.
pub const JFR_EVENT: &str = "bench.RestCall";

/// Where in a job's folder `jfr` and the JDK leave their recording.
pub const JFR_FILE: &str = "recording.jfr";

pub struct Output {
    /// The standard events that were read back.
    pub events: u64,
    /// `None` if the output is not a file.
    pub bytes: Option<u64>,
    /// How deep the first event's stack is, if it has one.
    pub frames: Option<u64>,
}

impl Output {
    pub fn of_jfr_file(folder: &Path) -> Result<Self> {
        Self::of_types(folder, JFR_EVENT)
    }

    /// Counts the events of the types whose names begin with `prefix`.
    pub fn of_types(folder: &Path, prefix: &'static str) -> Result<Self> {
        let path = folder.join(JFR_FILE);
        let mut output = Self { events: 0, bytes: Some(fs::metadata(&path)?.len()), frames: None };
        for event in Reader::open(&path)?.only_where(move |of| of.name().starts_with(prefix)) {
            let event = event?;
            if output.events == 0 {
                output.frames = event.stack_trace().map(|trace| trace.frames().count() as u64);
            }
            output.events += 1;
        }
        Ok(output)
    }
}
