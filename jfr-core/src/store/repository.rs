//! The folder in which this process keeps its chunks, laid out as the JDK lays out its own.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, process};

use crate::{Error, os};

/// Makes the files of chunks. The folder exists only while one of them does.
#[derive(Debug)]
pub(crate) struct Repository {
    base: PathBuf,
    folder: std::sync::Weak<Folder>,
    /// Fixed, so that names sort by time across a change to or from summer time.
    pub(crate) utc_offset: i32,
    /// The second in the last file's name, and how many files had it before.
    last_name: (i64, u32),
}

/// Removed when the last of its files is.
#[derive(Debug)]
pub(super) struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir(&self.0);
    }
}

impl Repository {
    /// Makes sure that a folder could be created in `base` now, and leaves none there.
    pub(crate) fn checked(base: Option<&Path>) -> Result<Self, Error> {
        let base = base.map_or_else(env::temp_dir, Path::to_owned);
        let base = std::path::absolute(&base).unwrap_or(base);
        let this = Self {
            base,
            folder: std::sync::Weak::new(),
            utc_offset: os::utc_offset(),
            last_name: (0, 0),
        };
        this.create_folder(0)?;
        Ok(this)
    }

    /// Creates the file of a chunk. It gets a name that readers look for only once `fill` has made
    /// it readable.
    pub(super) fn create_file(
        &mut self,
        epoch_nanos: i64,
        fill: impl FnOnce(&File) -> io::Result<()>,
    ) -> Result<(File, PathBuf, Arc<Folder>), Error> {
        let second = epoch_nanos / 1_000_000_000 + i64::from(self.utc_offset);
        let folder = match self.folder.upgrade().filter(|folder| folder.0.is_dir()) {
            Some(folder) => folder,
            None => Arc::new(self.create_folder(second)?),
        };
        self.folder = Arc::downgrade(&folder);
        self.last_name =
            (second, if self.last_name.0 == second { self.last_name.1 + 1 } else { 0 });
        let path = folder.0.join(format!("{}_{:05}.jfr", time_in_name(second), self.last_name.1));
        let part = path.with_extension("part");
        let create = || {
            let file = os::create_private_file(&part)?;
            fill(&file)?;
            fs::rename(&part, &path).map(|()| file)
        };
        let file = create().inspect_err(|_| _ = fs::remove_file(&part));
        Ok((file.map_err(|cause| Error::file("create the chunk", &path, cause))?, path, folder))
    }

    /// Never uses a folder that exists: in a shared place, it could be anybody's.
    fn create_folder(&self, second: i64) -> Result<Folder, Error> {
        let failed = |cause| Error::file("create a repository in", &self.base, cause);
        fs::create_dir_all(&self.base).map_err(failed)?;
        for second in second..second + 100 {
            let path = self.base.join(format!("{}_{}", time_in_name(second), process::id()));
            match os::create_private_folder(&path) {
                Ok(()) => return Ok(Folder(path)),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(failed(cause)),
            }
        }
        Err(failed(ErrorKind::AlreadyExists.into()))
    }

    /// Whether one of our followers waits in the base or reads the folder: it locks what it watches.
    pub(crate) fn is_watched(&self) -> bool {
        let is_locked = |path: &Path| {
            let Ok(folder) = File::open(path) else { return false };
            let outcome = folder.try_lock();
            // A child that is being spawned may share the descriptor, and would keep the lock.
            _ = folder.unlock();
            matches!(outcome, Err(TryLockError::WouldBlock))
        };
        // In this order, since a follower locks the folder before it lets go of the base.
        is_locked(&self.base) || self.folder.upgrade().is_some_and(|folder| is_locked(&folder.0))
    }

    /// Removes the folder although chunks are still held, because the process is ending.
    pub(crate) fn remove(&self) {
        if let Some(folder) = self.folder.upgrade() {
            _ = fs::remove_dir_all(&folder.0);
        }
    }
}

/// `yyyy_MM_dd_HH_mm_ss`, from seconds since 1970.
fn time_in_name(seconds: i64) -> String {
    let (mut days, time) = (seconds.max(0) / 86_400, seconds.max(0) % 86_400);
    let (mut year, mut month) = (1970, 1);
    loop {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = match month {
            2 => 28 + i64::from(is_leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if days < length {
            let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
            return format!("{year}_{month:02}_{:02}_{hour:02}_{minute:02}_{second:02}", days + 1);
        }
        days -= length;
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_in_names_follow_the_calendar() {
        assert_eq!(time_in_name(0), "1970_01_01_00_00_00");
        assert_eq!(time_in_name(951_868_799), "2000_02_29_23_59_59");
        assert_eq!(time_in_name(4_107_542_400), "2100_03_01_00_00_00");
    }
}
