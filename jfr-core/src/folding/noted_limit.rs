//! Keeps the recordings' `maxsize` in the run file. If this process dies, the next start needs that
//! for its [budget](super::budget), before it knows its own recordings.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use jfr_format::leftovers::{Note, RUN_FILE};

use crate::os;

/// The limit that was last written, and where.
#[derive(Default)]
pub(crate) struct NotedLimit {
    folder: PathBuf,
    limit: u64,
    /// The place of the note in the folder's run file, once it has one.
    offset: Option<u64>,
}

impl NotedLimit {
    /// Writes `limit` into the run file of the repository's folder, unless it is there.
    pub(crate) fn update(&mut self, folder: Option<PathBuf>, limit: u64) {
        // The next folder may get the name of one that has been removed.
        let Some(folder) = folder else {
            *self = Self::default();
            return;
        };
        if self.folder != folder {
            *self = Self { folder, ..Self::default() };
        }
        if self.limit != limit && limit > 0 {
            self.limit = limit;
            // Without the note, the next start goes by the sizes that it finds.
            _ = self.write();
        }
    }

    fn write(&mut self) -> io::Result<()> {
        let file = open_run_file(&self.folder)?;
        let found = file.metadata()?;
        // An empty run file must stay so: its file system has no locks.
        if found.len() == 0 || !super::shelf::is_ours(&found) {
            return Ok(());
        }
        let offset = *self.offset.get_or_insert(found.len());
        os::write_at(&file, offset, &Note::SizeLimit(self.limit).to_bytes())
    }
}

fn open_run_file(folder: &Path) -> io::Result<File> {
    os::refuse_planted_link(folder)?;
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    File::options().write(true).custom_flags(flags).open(folder.join(RUN_FILE))
}
