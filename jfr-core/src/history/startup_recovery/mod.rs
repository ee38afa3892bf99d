//! Turns the leftovers of this program's dead runs into `.crash.jfr` recordings, so that a crash
//! loop fills neither the disk nor the memory.
//!
//! A thread first makes room, by removing and shortening older crashes. The program's start waits
//! for that, since the program may fill its repository or die again at once. Then the thread
//! recovers the runs, oldest first: the shortened ones are done soon even between quick kills.
//! Each run is locked while it is worked on, so any number of processes can recover at once.

mod budget;
mod crash;
mod crash_folder;
mod dead_run;
mod writer;

use std::env;
use std::path::{self, Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use self::crash_folder::CrashFolder;
use self::dead_run::DeadRun;
use crate::base::config::Config;
use crate::base::config::budget::check_recovery;
use crate::base::warn;
use crate::base::{Lock, PerProcess, os};
use crate::journal::store::ExitCleanup;
use crate::memory;
use crate::stack::names::{FrameNames, OtherRun};

/// The longest that a start waits for room. Only a stuck disk takes that long.
const START_TIMEOUT: Duration = Duration::from_secs(5);

/// The longest that an exit waits for the recovery.
const EXIT_TIMEOUT: Duration = Duration::from_millis(250);

static STATE: PerProcess<Lock<RecoveryState>> = PerProcess::new();
static UNFINISHED_FILES: ExitCleanup = ExitCleanup::new();

#[derive(Default)]
struct RecoveryState {
    last_search: Option<Search>,
    /// A channel for each recovery thread, which is disconnected when the thread has ended.
    threads: Vec<Receiver<()>>,
}

/// Where dead runs are looked for, and whose.
#[derive(Clone, PartialEq)]
struct Search {
    base: PathBuf,
    buffers: Option<PathBuf>,
    user: u32,
}

fn state() -> &'static Lock<RecoveryState> {
    STATE.get_or_init(|| Lock::new(RecoveryState::default()))
}

/// Begins to recover this program's dead runs, unless that was done for the configured folders.
/// Returns once there is room for the new run.
pub fn recover_dead_runs() {
    let Ok(config) = Config::current() else { return };
    let base = config.repository.clone().unwrap_or_else(env::temp_dir);
    _ = begin(&base, config).recv_timeout(START_TIMEOUT);
}

/// Begins to recover what earlier runs have left in `base` after they had become this user. A start
/// as root leaves those alone.
pub(crate) fn recover_for_new_user(base: &Path) {
    if let Ok(config) = Config::current() {
        begin(base, config);
    }
}

/// Starts a recovery thread. The returned channel is disconnected once room has been made.
fn begin(base: &Path, config: Config) -> Receiver<()> {
    let program = memory::program();
    let search = Search {
        base: path::absolute(base).unwrap_or_else(|_| base.to_owned()),
        buffers: config.buffers.and_then(|it| path::absolute(it).ok()),
        user: os::user_id(),
    };
    let (pruning, pruned) = mpsc::channel();
    let (working, ended) = mpsc::channel::<()>();
    let mut state = state().lock();
    if program.as_os_str().is_empty() || state.last_search.as_ref() == Some(&search) {
        return pruned;
    }
    state.last_search = Some(search.clone());
    state.threads.push(ended);
    drop(state);
    static WATCHING: crate::base::SetOnce<()> = crate::base::SetOnce::new();
    WATCHING.get_or_init(|| os::at_exit(on_exit));
    let work = move || {
        let _working = working;
        recover_all(
            &CrashFolder::new(search.base, program),
            search.buffers,
            config.frame_names,
            pruning,
        );
    };
    _ = crate::base::descriptors::spawn_for_recorders_files("jfr-recovery", work);
    pruned
}

fn recover_all(
    crash_folder: &CrashFolder,
    buffers: Option<PathBuf>,
    detail: FrameNames,
    pruning: Sender<()>,
) {
    let mut folders =
        crash_folder.base.ancestors().chain(buffers.iter().flat_map(|it| it.ancestors()));
    if folders.any(|folder| os::refuse_planted_link(folder).is_err()) {
        return;
    }
    let runs = crash::make_room(crash_folder, DeadRun::all(crash_folder, buffers.as_deref()));
    drop(pruning);
    let mut names = OtherRun::new(detail);
    for run in &runs {
        let recovered = check_recovery().and_then(|()| {
            run.recover(crash_folder, &mut |module, offset| names.frames(module, offset))
        });
        match recovered {
            Ok(Some(path)) => {
                warn(format!("an earlier run has died; its recording is {path:?}"));
            }
            Ok(None) => {}
            Err(_) if UNFINISHED_FILES.has_run() => return,
            Err(cause) => {
                let path = run.path();
                warn(format!("cannot save what an earlier run has left in {path:?}: {cause}"));
            }
        }
    }
}

/// Gives the recovery threads a moment to finish. What they have not done by then is left to the
/// next start.
extern "C" fn on_exit() {
    let Some(state) = STATE.get().filter(|_| !crate::base::lock::inside_recorder()) else { return };
    let threads = std::mem::take(&mut state.lock().threads);
    for ended in &threads {
        _ = ended.recv_timeout(EXIT_TIMEOUT / threads.len() as u32);
    }
    UNFINISHED_FILES.run();
}
