//! What one dead run of this program has left.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use jfr_format::leftovers::{Kind, Leftover, Purpose, RUN_FILE, Run};
use jfr_format::module::Namer;

use super::part::Part;
use super::shelf::{Shelf, is_ours};
use crate::Uninherited;

/// Buffers whose base is gone are kept this long, for a volume that is not mounted yet.
const ORPHAN_AGE: Duration = Duration::from_secs(60 * 60);

/// It holds nothing open, since there may be any number. Each step takes the locks anew.
pub(super) struct DeadRun {
    run: u64,
    repository: Option<PathBuf>,
    buffers: Option<PathBuf>,
    /// Where its recording goes.
    pub(super) recording: PathBuf,
    /// When it was last heard of.
    pub(super) time: SystemTime,
    /// All its bytes, and those of its buffers.
    pub(super) size: u64,
    pub(super) memory: u64,
}

type Locked = Option<Uninherited<Leftover>>;

impl DeadRun {
    /// Those of the shelf's program and base. It frees the buffers that nobody will want.
    pub(super) fn all(shelf: &Shelf, buffer_folder: Option<&Path>) -> Vec<Self> {
        let own_in = |folder| {
            let all = Leftover::all_in(folder, is_ours).into_iter().flatten();
            all.filter(|found| shelf.is_program_of(&found.identity))
        };
        let (mut runs, mut with_repository) = (Vec::<Self>::new(), Vec::new());
        for found in own_in(&shelf.base)
            .filter(|it| it.kind == Kind::Repository && shelf.is_base_of(&it.identity))
        {
            with_repository.push(found.identity.run);
            if found.is_dead() {
                let mut run = Self::of(shelf, &found);
                // It may have had another folder for them than this process has.
                if let Ok(buffers) = open(&found.identity.buffers, run.run) {
                    run.add_buffers(&buffers);
                }
                runs.push(run);
            }
        }
        let buffers = buffer_folder.into_iter().flat_map(own_in);
        for found in buffers.filter(|it| it.kind != Kind::Repository) {
            let identity = &found.identity;
            if with_repository.contains(&identity.run) {
                let lacking =
                    runs.iter_mut().filter(|it| it.run == identity.run && it.buffers.is_none());
                lacking.for_each(|run| run.add_buffers(&found));
                continue;
            }
            // Not before: the look could thwart another process that has locked the repository.
            if !found.is_dead() {
                continue;
            }
            let run = Self::of(shelf, &found);
            let is_orphan = || {
                matches!(identity.base.try_exists(), Ok(false))
                    && found.size_and_time().1.elapsed().is_ok_and(|age| age > ORPHAN_AGE)
            };
            if found.kind == Kind::Buffers && shelf.is_base_of(identity) {
                runs.push(run);
            } else if found.kind == Kind::IdleBuffers || is_orphan() {
                run.remove();
            }
        }
        runs
    }

    fn of(shelf: &Shelf, found: &Leftover) -> Self {
        let repository = (found.kind == Kind::Repository).then(|| found.path.clone());
        let recording = shelf.path_for(&found.identity, repository.as_deref());
        let (size, time) = found.size_and_time();
        let (buffers, memory) =
            if repository.is_none() { (Some(found.path.clone()), size) } else { (None, 0) };
        Self { run: found.identity.run, repository, buffers, recording, time, size, memory }
    }

    fn add_buffers(&mut self, found: &Leftover) {
        if found.kind != Kind::Repository {
            (self.buffers, self.memory) = (Some(found.path.clone()), found.size_and_time().0);
            self.size = self.size.saturating_add(self.memory);
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.repository.as_ref().or(self.buffers.as_ref()).unwrap_or(&self.recording)
    }

    /// Its repository and its buffers, unless it is gone or somebody else is at it.
    fn lock(&self) -> Option<(Locked, Locked)> {
        let lock = |path: &Option<PathBuf>| match path.as_ref().map(|path| open(path, self.run)) {
            Some(Ok(found)) => take_lock(&found).then_some(Some(found)),
            Some(Err(cause)) if cause.kind() != ErrorKind::NotFound => None,
            Some(Err(_)) | None => Some(None),
        };
        let (repository, buffers) = (lock(&self.repository)?, lock(&self.buffers)?);
        let is_there = if self.repository.is_some() { &repository } else { &buffers }.is_some();
        is_there.then_some((repository, buffers))
    }

    /// Makes its recording and removes it. Gives the recording, if this call has made one.
    pub(super) fn fold(&self, shelf: &Shelf, name: Namer<'_>) -> io::Result<Option<&Path>> {
        let Some((repository, buffers)) = self.lock() else { return Ok(None) };
        let mut made = None;
        // Whoever has made it may have died while removing the rest.
        if !self.recording.symlink_metadata().is_ok_and(|file| file.is_file() && is_ours(&file)) {
            let run = Run::of_locked(repository.as_deref(), buffers.as_deref())?;
            fs::create_dir_all(&shelf.base)?;
            let mut part = Part::create(&self.recording)?;
            let report = run.recover(&mut part, name)?;
            if report.may_do_better {
                return Err(io::Error::other(report.faults.join("; ")));
            }
            report.faults.iter().for_each(
                |fault| log::warn!(target: "jfr", "in what an earlier run has left: {fault}"),
            );
            if report.size > 0 {
                part.publish(&self.recording, self.time)?;
                made = Some(&*self.recording);
            }
        }
        remove(repository, buffers);
        Ok(made)
    }

    pub(super) fn remove(&self) {
        if let Some((repository, buffers)) = self.lock() {
            remove(repository, buffers);
        }
    }

    /// Gives up its last events.
    pub(super) fn free_buffers(&mut self) {
        if let Some((_repository, buffers)) = self.lock() {
            remove(None, buffers);
            self.buffers = None;
        }
    }
}

/// Whoever only looks whether it is dead holds the lock for a moment.
fn take_lock(found: &Leftover) -> bool {
    [0, 2, 20].into_iter().any(|millis| {
        thread::sleep(Duration::from_millis(millis));
        found.lock(Purpose::Removing)
    })
}

/// A child of `fork` must not keep its lock.
fn open(path: &Path, run: u64) -> io::Result<Uninherited<Leftover>> {
    if !is_ours(&path.symlink_metadata()?) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    let found = Uninherited::open(|| Leftover::at(path))?;
    if found.identity.run == run { Ok(found) } else { Err(ErrorKind::InvalidData.into()) }
}

/// The run file goes last, so that whatever is left at any moment is found again. Anything that
/// the recorder has not made stays, and the folder with it.
fn remove(repository: Locked, buffers: Locked) {
    buffers.as_ref().inspect(|found| _ = fs::remove_file(&found.path));
    let Some(folder) = repository.as_ref().map(|found| &found.path) else { return };
    let is_chunk = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
        stem.iter().all(|&byte| byte.is_ascii_digit() || byte == b'_')
            && path.extension().is_some_and(|end| end == "jfr" || end == "part")
    };
    let paths =
        fs::read_dir(folder).into_iter().flatten().map_while(Result::ok).map(|it| it.path());
    paths
        .filter(is_chunk)
        .chain([folder.join(RUN_FILE)])
        .for_each(|path| _ = fs::remove_file(path));
    _ = fs::remove_dir(folder);
}
