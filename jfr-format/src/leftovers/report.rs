//! What a recovery has saved, and what it could not.

use std::fmt::Display;
use std::io;
use std::path::Path;

/// The outcome of [`Run::recover`](super::Run::recover).
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The bytes that were written. If there are none, nothing could be saved.
    pub size: u64,
    /// The number of events that were written.
    pub events: u64,
    /// How many of the events were only in the buffers.
    pub from_buffers: u64,
    /// What should have been there, and could not be saved.
    pub faults: Vec<String>,
    /// What else may be missing, as was to be expected.
    pub remarks: Vec<String>,
    /// Whether the system has failed to read a chunk, so that another try may save more.
    pub may_do_better: bool,
}

impl Report {
    /// Fails if another try [may do better](Self::may_do_better).
    pub(super) fn check_reads(&self) -> io::Result<()> {
        if self.may_do_better { Err(io::Error::other(self.faults.join("; "))) } else { Ok(()) }
    }

    pub(super) fn unread(&mut self, path: &Path, cause: &io::Error) {
        self.may_do_better |=
            cause.raw_os_error().is_some() || cause.kind() == io::ErrorKind::OutOfMemory;
        self.fault(path, cause);
    }

    pub(super) fn fault(&mut self, path: &Path, what: impl Display) {
        self.faults.push(format!("{}: {what}", path.display()));
    }
}
