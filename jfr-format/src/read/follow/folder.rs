//! Finds the folder of the process to follow, and lets that process know.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::read::repository::{entries, is_chunk, is_process_folder};

/// How often to look for a later process. Listing the base folder can be slow, since it may be the
/// system's temporary folder.
const SUCCESSOR_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct FollowedFolder {
    /// The folder that was asked for.
    pub(super) given: PathBuf,
    /// The folder that holds the chunks, once there is one.
    folder: Option<PathBuf>,
    /// A shared lock on the folder that is watched. Our recorder takes it as a sign to keep its
    /// last chunks for a moment.
    shared_lock: Option<File>,
    looked_for_successor: Instant,
}

impl FollowedFolder {
    pub(super) fn new(given: &Path) -> Self {
        Self {
            given: given.to_owned(),
            folder: None,
            shared_lock: shared_lock(given),
            looked_for_successor: Instant::now(),
        }
    }

    /// The files of the chunks, or `None` if their folder has been removed.
    pub(super) fn list(&mut self) -> io::Result<Option<Vec<PathBuf>>> {
        if self.folder.is_none() {
            let entries = entries(&self.given)?;
            let is_own = || is_process_folder(&self.given) || has_chunks(&entries);
            let own = || is_own().then(|| self.given.clone());
            let Some(folder) = newest_process(&entries).or_else(own) else {
                return Ok(Some(Vec::new()));
            };
            self.enter(folder);
        }
        let folder = self.folder.as_deref().unwrap_or(&self.given);
        self.shared_lock = self.shared_lock.take().or_else(|| shared_lock(folder));
        match entries(folder) {
            Ok(entries) => Ok(Some(entries.into_iter().filter(|path| is_chunk(path)).collect())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    /// The folder of a later process, if the one that is followed has died and left its own.
    pub(super) fn successor(&mut self) -> Option<PathBuf> {
        let folder = self.folder.as_ref().filter(|&folder| *folder != self.given)?;
        if self.looked_for_successor.elapsed() < SUCCESSOR_INTERVAL {
            return None;
        }
        self.looked_for_successor = Instant::now();
        let newest = newest_process(&entries(&self.given).ok()?).filter(|new| new > folder)?;
        let process = process_of(folder)?;
        // In a container, each run has the same id.
        let is_dead = process_of(&newest) == Some(process)
            || (Path::new("/proc/self").exists() && !Path::new("/proc").join(process).exists());
        is_dead.then_some(newest)
    }

    pub(super) fn enter(&mut self, folder: PathBuf) {
        self.shared_lock = shared_lock(&folder);
        self.folder = Some(folder);
    }
}

fn shared_lock(folder: &Path) -> Option<File> {
    // Opening a named pipe would block.
    if !folder.is_dir() {
        return None;
    }
    let file = File::open(folder).ok()?;
    file.try_lock_shared().ok()?;
    Some(file)
}

fn has_chunks(entries: &[PathBuf]) -> bool {
    entries.iter().any(|path| is_chunk(path))
}

/// The last by name of the process folders that have chunks.
fn newest_process(paths: &[PathBuf]) -> Option<PathBuf> {
    let mut processes = paths.iter().filter(|path| is_process_folder(path));
    processes.rfind(|folder| entries(folder).is_ok_and(|files| has_chunks(&files))).cloned()
}

/// The process id in the name of a process's folder.
fn process_of(folder: &Path) -> Option<&str> {
    folder.file_name()?.to_str()?.split('_').nth(6)
}
