//! The files that a recording writes by itself: at its end, and at faults.
//!
//! The newest has the name that was asked for. A fault's dump that is in its way is moved aside.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jfr_annotations::RecordingOptions;

use crate::Error;
use crate::dump::{Destination, Dumped, PreparedDump, file_name};
use crate::recorder::Terms;

/// The most dumps of faults that one recording leaves: its first, and the newest.
const FAULT_FILES: usize = 10;

/// Whether a recording's start finds out if its destination can be written.
#[derive(Clone, Copy, Debug)]
pub(super) enum Probe {
    Now,
    Never,
}

#[derive(Debug)]
pub(super) struct Files {
    id: u64,
    /// The name as it was given, with `%t` still in it.
    pattern: Option<PathBuf>,
    /// Until it has been written.
    destination: Option<Destination>,
    is_written: bool,
    /// Oldest first, each with the start of the time that it covers.
    faults: Vec<(PathBuf, SystemTime)>,
    moved_aside: u64,
}

impl Files {
    pub(super) fn new(
        options: &RecordingOptions,
        has_destination: bool,
        terms: &Terms,
        probe: Probe,
    ) -> Result<Self, Error> {
        let check = match probe {
            Probe::Now if terms.is_on_disk => Destination::checked,
            Probe::Now => Destination::unprobed,
            Probe::Never => Destination::unchecked,
        };
        let path = || file_name::resolve(options.destination.as_deref(), Some(terms.id));
        Ok(Self {
            id: terms.id,
            pattern: options.destination.as_deref().map(file_name::anchored),
            destination: has_destination.then(|| check(&path())).transpose()?,
            is_written: false,
            faults: Vec::new(),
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
        self.faults.retain(|(path, begin)| path != destination.path() || *begin < dump.begin());
        self.move_aside(destination.path());
        let dumped = dump.write_file(&destination)?;
        (self.destination, self.is_written) = (None, true);
        Ok(dumped)
    }

    pub(super) fn write_fault(&mut self, dump: PreparedDump) -> Result<Dumped, Error> {
        let path = file_name::resolve(self.pattern.as_deref(), Some(self.id));
        let destination = Destination::checked(&path)?;
        self.move_aside(destination.path());
        let dumped = dump.write_file(&destination)?;
        // A pipe or a device is not ours to move or remove.
        if destination.path().symlink_metadata().is_ok_and(|found| found.is_file()) {
            self.faults.push((destination.path().to_owned(), dumped.begin()));
        }
        if self.faults.len() > FAULT_FILES {
            _ = fs::remove_file(self.faults.remove(1).0);
        }
        Ok(dumped)
    }

    fn move_aside(&mut self, wanted: &Path) {
        let Some((path, _)) = self.faults.iter_mut().find(|(path, _)| path == wanted) else {
            return;
        };
        self.moved_aside += 1;
        let aside = file_name::numbered(wanted, "-fault-", self.moved_aside);
        if fs::rename(wanted, &aside).is_ok() {
            *path = aside;
        } else {
            self.faults.retain(|(path, _)| path != wanted);
        }
    }
}
