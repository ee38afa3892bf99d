//! Folds what this program's dead runs have left into recordings, so that a crash loop fills
//! neither the disk nor the memory.
//!
//! A thread first removes what is past the limits, which is quick, and which the start waits for:
//! the program may die again before anything else is done. Then it folds the runs from the newest.
//! It works under each run's own locks, so any number of processes can be at it.

mod dead_run;
mod part;
mod shelf;

use std::path::{self, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, SystemTime};
use std::{cmp, env, fs};

use self::dead_run::DeadRun;
use self::shelf::Shelf;
use crate::lock::Lock;
use crate::names::OtherRun;
use crate::{Config, FrameNames, PerProcess, os, shared};

/// How many runs are kept, folded or not, and in how many bytes. The newest is kept at any size.
const MOST_RUNS: usize = 10;
const MOST_BYTES: u64 = 1 << 30;

/// The most memory that the buffers of runs take while they wait. The newest may take more.
const MOST_MEMORY: u64 = 64 << 20;

/// How long a start waits for the removing, and an exit for the folding.
const AT_START: Duration = Duration::from_millis(100);
const AT_EXIT: Duration = Duration::from_millis(250);

static STATE: PerProcess<Lock<State>> = PerProcess::new();

#[derive(Default)]
struct State {
    /// The base and the folder of buffers that were last seen to.
    places: Option<(PathBuf, Option<PathBuf>)>,
    /// Each is disconnected when its thread has ended.
    threads: Vec<Receiver<()>>,
    /// The files that are being written.
    parts: Vec<PathBuf>,
    is_exiting: bool,
}

fn state() -> &'static Lock<State> {
    STATE.get_or_init(|| Lock::new(State::default()))
}

/// Begins to fold this program's dead runs, unless it has for the places that are now configured.
pub fn fold_dead_runs() {
    let (Ok(config), program) = (Config::current(), shared::program()) else { return };
    let base = config.repository.unwrap_or_else(env::temp_dir);
    let places = (
        path::absolute(&base).unwrap_or(base),
        config.buffers.and_then(|it| path::absolute(it).ok()),
    );
    let ((pruning, pruned), (working, ended)) = (mpsc::channel(), mpsc::channel::<()>());
    let mut state = state().lock();
    if program.as_os_str().is_empty()
        || state.places.replace(places.clone()).as_ref() == Some(&places)
    {
        return;
    }
    state.threads.push(ended);
    drop(state);
    static WATCHING: crate::SetOnce<()> = crate::SetOnce::new();
    WATCHING.get_or_init(|| os::at_exit(on_exit));
    let work = move || {
        let _working = working;
        fold_all(&Shelf::new(places.0, program), places.1, config.frame_names, pruning);
    };
    _ = crate::spawn("jfr-folding", work);
    _ = pruned.recv_timeout(AT_START);
}

fn fold_all(shelf: &Shelf, buffers: Option<PathBuf>, detail: FrameNames, pruning: Sender<()>) {
    let mut folders = shelf.base.ancestors().chain(buffers.iter().flat_map(|it| it.ancestors()));
    if folders.any(|folder| os::refuse_planted_link(folder).is_err()) {
        return;
    }
    let runs = prune(shelf, DeadRun::all(shelf, buffers.as_deref()));
    drop(pruning);
    let mut names = OtherRun::new(detail);
    for run in &runs {
        match run.fold(shelf, &mut |module, offset| names.frames(module, offset)) {
            Ok(Some(path)) => {
                log::info!(target: "jfr", "an earlier run has died; its recording is {path:?}")
            }
            Ok(None) => {}
            Err(_) if state().lock().is_exiting => return,
            Err(cause) => {
                log::warn!(target: "jfr", "cannot save what an earlier run has left in {:?}: {cause}", run.path())
            }
        }
    }
    // Others may have folded some meanwhile.
    if !runs.is_empty() {
        prune(shelf, Vec::new());
    }
}

/// Removes the runs and recordings that are past the limits. Gives the other runs, from the newest.
fn prune(shelf: &Shelf, runs: Vec<DeadRun>) -> Vec<DeadRun> {
    enum Item {
        Run(DeadRun),
        Recording(PathBuf),
    }
    let (recordings, parts) = shelf.contents();
    parts.iter().for_each(|path| part::remove_if_abandoned(path));
    let is_folded = |run: &DeadRun| recordings.iter().any(|(path, ..)| *path == run.recording);
    let (folded, runs): (Vec<_>, Vec<_>) = runs.into_iter().partition(is_folded);
    folded.iter().for_each(DeadRun::remove);

    let runs = runs.into_iter().map(|run| (run.time, run.size, Item::Run(run)));
    let recordings =
        recordings.into_iter().map(|(path, size, time)| (time, size, Item::Recording(path)));
    let mut items: Vec<(SystemTime, u64, Item)> = runs.chain(recordings).collect();
    items.sort_unstable_by_key(|&(time, ..)| cmp::Reverse(time));
    let (mut kept, mut bytes, mut memory) = (Vec::new(), 0_u64, 0_u64);
    for (index, (_, size, item)) in items.into_iter().enumerate() {
        bytes = bytes.saturating_add(size);
        let is_kept = index == 0 || index < MOST_RUNS && bytes <= MOST_BYTES;
        match item {
            Item::Recording(_) if is_kept => {}
            Item::Recording(path) => _ = fs::remove_file(path),
            Item::Run(mut run) if is_kept => {
                memory = memory.saturating_add(run.memory);
                if memory > MOST_MEMORY && !kept.is_empty() {
                    run.free_buffers();
                }
                kept.push(run);
            }
            Item::Run(run) => run.remove(),
        }
    }
    kept
}

/// Gives the threads a moment. What they have not done by then is left to the next start.
extern "C" fn on_exit() {
    let Some(state) = STATE.get().filter(|_| !crate::inside_recorder()) else { return };
    let threads = std::mem::take(&mut state.lock().threads);
    threads.iter().for_each(|ended| _ = ended.recv_timeout(AT_EXIT / threads.len() as u32));
    let mut state = state.lock();
    state.is_exiting = true;
    state.parts.iter().for_each(|path| _ = fs::remove_file(path));
}
