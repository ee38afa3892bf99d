//! Folds what this program's dead runs have left into recordings, so that a crash loop fills
//! neither the disk nor the memory.
//!
//! A thread first makes room, by removing and shortening older crashes. The start waits for that:
//! the program may fill its repository, or die again, before anything else is done. Then the thread
//! folds the runs from the oldest, since the short ones are done soon even between quick kills.
//! It works under each run's own locks, so any number of processes can be at it.

mod budget;
mod crash;
mod dead_run;
mod part;
mod shelf;

use std::path::{self, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{env, fs};

use self::dead_run::DeadRun;
use self::shelf::Shelf;
use crate::config::budget::check_recovery;
use crate::lock::Lock;
use crate::names::OtherRun;
use crate::{Config, FrameNames, PerProcess, hooks, os, shared};

/// The longest that a start waits for room, which only a stuck disk takes, and an exit for the folding.
const AT_START: Duration = Duration::from_secs(5);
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
    _ = crate::descriptors::spawn("jfr-folding", work);
    _ = pruned.recv_timeout(AT_START);
}

fn fold_all(shelf: &Shelf, buffers: Option<PathBuf>, detail: FrameNames, pruning: Sender<()>) {
    let mut folders = shelf.base.ancestors().chain(buffers.iter().flat_map(|it| it.ancestors()));
    if folders.any(|folder| os::refuse_planted_link(folder).is_err()) {
        return;
    }
    let runs = crash::make_room(shelf, DeadRun::all(shelf, buffers.as_deref()));
    drop(pruning);
    let mut names = OtherRun::new(detail);
    for run in &runs {
        let folded = check_recovery()
            .and_then(|()| run.fold(shelf, &mut |module, offset| names.frames(module, offset)));
        match folded {
            Ok(Some(path)) => {
                hooks::warn(format!("an earlier run has died; its recording is {path:?}"));
            }
            Ok(None) => {}
            Err(_) if state().lock().is_exiting => return,
            Err(cause) => {
                let path = run.path();
                hooks::warn(format!(
                    "cannot save what an earlier run has left in {path:?}: {cause}"
                ));
            }
        }
    }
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
