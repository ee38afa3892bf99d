//! Begins a dump: finds its recording, and asks the recorder thread for the recording's chunks.

use jfr_annotations::DumpOptions;

use super::recorder;
use super::recording::Recording;
use crate::base::{Error, ErrorKind};
use crate::history::dump::{Destination, Dumped, PreparedDump, file_name};

impl PreparedDump {
    /// Takes hold of the data that `options` ask for. Their destination plays no part.
    pub fn new(options: &DumpOptions) -> Result<Self, Error> {
        Self::of(Self::id_for(options)?, options)
    }

    /// Writes the data that `options` ask for to their destination, or under the default name.
    pub fn to_file(options: &DumpOptions) -> Result<Dumped, Error> {
        let id = Self::id_for(options)?;
        let destination =
            Destination::checked(&file_name::resolve(options.destination.as_deref(), id))?;
        Self::of(id, options)?.write_file(&destination)
    }

    fn id_for(options: &DumpOptions) -> Result<Option<u64>, Error> {
        options.window_begin()?;
        if options.name.is_none() && Recording::all().is_empty() {
            return Err(Error::new("there is no recording to dump").of_kind(ErrorKind::NotFound));
        }
        options.name.as_deref().map(|name| Ok(Recording::find(name)?.id())).transpose()
    }

    fn of(id: Option<u64>, options: &DumpOptions) -> Result<Self, Error> {
        let snapshot = recorder::ask(move |worker| worker.snapshot(id))??;
        Self::from_snapshot(snapshot, id, options)
    }
}
