//! Writes the recording of a dead run, which gets its name once it is whole.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jfr_format::leftovers;

use super::UNFINISHED_FILES;
use crate::base::descriptors::OwnDescriptor;
use crate::base::os;
use crate::journal::store::TempPath;

pub(super) struct RecordingWriter {
    /// Stands before `file`, so that the file is still locked while it is removed.
    temp: TempPath,
    file: OwnDescriptor<File>,
    len: Cell<u64>,
    /// How many bytes at the file's start have no other copy. Dropping the writer removes the rest.
    kept: Cell<u64>,
}

impl RecordingWriter {
    /// Creates a temporary file beside `recording`. The file is locked, so that a later start can
    /// tell whether a dying process has abandoned it.
    pub(super) fn create(recording: &Path) -> io::Result<Self> {
        let path = recording.with_extension("part");
        remove_if_abandoned(&path);
        let (file, temp) = UNFINISHED_FILES.create(path, os::thread_id(), TempPath::create_file)?;
        file.get()?.try_lock()?;
        Ok(Self { temp, file, len: Cell::new(0), kept: Cell::new(0) })
    }

    /// Continues after the first `len` bytes of the partial recording in a repository that the
    /// caller has locked.
    pub(super) fn resume(path: PathBuf, len: u64) -> io::Result<Self> {
        let file = OwnDescriptor::open(|| {
            if len > 0 {
                return File::options().write(true).custom_flags(libc::O_NOFOLLOW).open(&path);
            }
            _ = fs::remove_file(&path);
            os::create_private_file(&path)
        })?;
        file.get()?.set_len(len)?;
        file.get()?.seek(SeekFrom::End(0))?;
        let temp = TempPath::new(path);
        if len > 0 {
            temp.keep();
        }
        Ok(Self { temp, file, len: Cell::new(len), kept: Cell::new(len) })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len.get() == 0
    }

    /// Removes a chunk's file, all of which has been written here.
    pub(super) fn remove_source(&self, chunk: &Path) -> io::Result<()> {
        self.file.get()?.sync_data()?;
        self.kept.set(self.len.get());
        if !self.is_empty() {
            self.temp.keep();
        }
        fs::remove_file(chunk)
    }

    /// Syncs the file and gives it its name. The sync comes first, since the sources are removed
    /// next.
    pub(super) fn publish(self, recording: &Path, time: SystemTime) -> io::Result<()> {
        self.file.get()?.set_modified(time)?;
        self.file.get()?.sync_all()?;
        self.temp.rename_to(recording)?;
        self.kept.set(self.len.get());
        Ok(())
    }
}

impl Write for &RecordingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Going past the process's limit for a file's size would raise a signal.
        if self.len.get() + bytes.len() as u64 > os::largest_file() {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let written = (&self.file).write(bytes)?;
        self.len.set(self.len.get() + written as u64);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for RecordingWriter {
    fn drop(&mut self) {
        if self.kept.get() < self.len.get() {
            _ = self.file.get().and_then(|file| file.set_len(self.kept.get()));
        }
    }
}

/// Replaces the file at `path` by the newest `limit` bytes of the chunks in its first `len`. The
/// copy is made beside `recording`, the name of the crash that it belongs to.
pub(super) fn shorten(path: &Path, len: u64, limit: u64, recording: &Path) -> io::Result<()> {
    let writer = RecordingWriter::create(recording)?;
    let time = path.symlink_metadata()?.modified()?;
    let mut out = io::BufWriter::with_capacity(256 << 10, &writer);
    leftovers::write_tail(path, len, limit, &mut out)?;
    out.into_inner()?;
    writer.publish(path, time)
}

pub(super) fn remove_if_abandoned(path: &Path) {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let Ok(file) = File::options().read(true).custom_flags(flags).open(path) else { return };
    if file.metadata().is_ok_and(|it| super::crash_folder::is_ours(&it)) && file.try_lock().is_ok()
    {
        _ = fs::remove_file(path);
    }
}
