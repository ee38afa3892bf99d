//! The files that a recording writes by itself: at its end, and at faults.
//!
//! The newest has the name that was asked for. A fault's dump that is in its way is moved aside.
//! Each dump at a fault holds what is new since the one before.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jfr_annotations::{DumpOptions, RecordingOptions};

use crate::base::Error;
use crate::control::recorder::RecordingParams;
use crate::history::dump::{Destination, Dumped, PreparedDump, Snapshot, file_name};

/// The most dumps of faults that one recording leaves: its first, and the newest.
const FAULT_FILES: usize = 10;

/// Whether a recording's start finds out if its destination can be written.
#[derive(Clone, Copy, Debug)]
pub(super) enum Probe {
    Now,
    Never,
}

#[derive(Debug)]
pub(super) struct RecordingFiles {
    id: u64,
    /// The name as it was given, with `%t` still in it.
    pattern: Option<PathBuf>,
    /// The file for the end of the recording. `None` once it has been written.
    destination: Option<Destination>,
    is_written: bool,
    /// The dumps that faults have caused, oldest first.
    faults: Vec<FaultFile>,
    /// The start of the last chunk that a fault's dump has had, in nanoseconds since the Unix epoch.
    last_dumped_chunk: Option<i64>,
    moved_aside: u64,
}

#[derive(Debug)]
struct FaultFile {
    path: PathBuf,
    /// The start of the time that it covers.
    begin: SystemTime,
    size: u64,
}

impl RecordingFiles {
    pub(super) fn new(
        options: &RecordingOptions,
        has_destination: bool,
        params: &RecordingParams,
        probe: Probe,
    ) -> Result<Self, Error> {
        let check = match probe {
            Probe::Now if params.is_on_disk => Destination::checked,
            Probe::Now => Destination::unprobed,
            Probe::Never => Destination::unchecked,
        };
        let path = || file_name::resolve(options.destination.as_deref(), Some(params.id));
        Ok(Self {
            id: params.id,
            pattern: options.destination.as_deref().map(file_name::anchored),
            destination: has_destination.then(|| check(&path())).transpose()?,
            is_written: false,
            faults: Vec::new(),
            last_dumped_chunk: None,
            moved_aside: 0,
        })
    }

    /// The file that is still to be written at the end.
    pub(super) fn destination(&self) -> Option<&Path> {
        self.destination.as_ref().map(Destination::path)
    }

    pub(super) fn is_written(&self) -> bool {
        self.is_written
    }

    /// Writes the dump of the stopped recording, to its destination or in place of that to `other`.
    pub(super) fn write_last(
        &mut self,
        dump: PreparedDump,
        other: Option<Destination>,
    ) -> Result<Dumped, Error> {
        let destination = other.or_else(|| self.destination.clone());
        let destination = destination.ok_or_else(|| Error::new("the recording has no file"))?;
        // No need to keep a fault's dump beside one that holds all that it does.
        self.faults.retain(|file| file.path != destination.path() || file.begin < dump.begin());
        self.move_aside(destination.path())?;
        let dumped = dump.write_file(&destination)?;
        self.destination = None;
        self.is_written = true;
        Ok(dumped)
    }

    /// Writes the chunks of `snapshot` that no earlier fault's dump has had.
    pub(super) fn write_fault(&mut self, mut snapshot: Snapshot) -> Result<Dumped, Error> {
        let path = file_name::resolve(self.pattern.as_deref(), Some(self.id));
        let destination = Destination::checked(&path)?;
        // A snapshot ends the open chunk, so each event is in the chunks of exactly one dump.
        let last_dumped = self.last_dumped_chunk;
        snapshot.sources.retain(|source| Some(source.chunk.start.epoch_nanos) > last_dumped);
        let last_chunk = snapshot.sources.last().map(|last| last.chunk.start.epoch_nanos);
        if let Some(first) = snapshot.sources.first() {
            snapshot.begin = snapshot.begin.max(first.chunk.start.epoch_nanos);
        }
        snapshot.wait();
        let max_size = snapshot.max_size;
        let size: u64 = snapshot.sources.iter().map(|source| source.chunk.size()).sum();
        let dump = PreparedDump::from_snapshot(snapshot, Some(self.id), &DumpOptions::default())?;

        self.remove_faults_beyond(max_size.saturating_mul(2) - size.min(max_size));
        self.move_aside(destination.path())?;
        let dumped = dump.write_file(&destination)?;
        self.last_dumped_chunk = last_chunk;
        // A pipe or a device is not ours to move or remove.
        if destination.path().symlink_metadata().is_ok_and(|found| found.is_file()) {
            let path = destination.path().to_owned();
            self.faults.push(FaultFile { path, begin: dumped.begin(), size: dumped.size() });
        }
        Ok(dumped)
    }

    /// Removes the oldest dumps after the first, until one more may come and all fit `room` bytes.
    fn remove_faults_beyond(&mut self, room: u64) {
        let size = |files: &[FaultFile]| files.iter().map(|file| file.size).sum::<u64>();
        while self.faults.len() > 1
            && (self.faults.len() >= FAULT_FILES || size(&self.faults) > room)
        {
            _ = fs::remove_file(self.faults.remove(1).path);
        }
    }

    fn move_aside(&mut self, wanted: &Path) -> Result<(), Error> {
        let Some(index) = self.faults.iter().position(|file| file.path == wanted) else {
            return Ok(());
        };
        self.moved_aside += 1;
        let aside = file_name::numbered(wanted, "-fault-", self.moved_aside);
        match fs::rename(wanted, &aside) {
            Ok(()) => self.faults[index].path = aside,
            Err(cause) if cause.kind() == ErrorKind::NotFound => _ = self.faults.remove(index),
            Err(cause) => return Err(Error::file("move an earlier dump to", &aside, cause)),
        }
        Ok(())
    }
}
