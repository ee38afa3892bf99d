//! The Unix socket through which `jcmd` and `rjfr` give commands.
//!
//! One thread, `jfr-control`, accepts clients, collects their requests and keeps the files in `/tmp`
//! alive. It never waits for a client. Each whole request is answered on a thread of its own.

mod answer;
mod files;
mod lobby;
mod server;
mod system;
mod watch;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use files::Files;
use jfr_core::PerProcess;
use jfr_format::attach::CONTROL_THREAD;
use server::Server;

/// A child of `fork` finds none, and so leaves its parent's alone.
static FILES: PerProcess<Mutex<Option<Arc<Mutex<Files>>>>> = PerProcess::new();

/// Opens the socket, unless this process has done so. Trouble is logged.
pub(super) fn open() {
    let mut current = lock(FILES.get_or_init(Mutex::default));
    if current.is_some() {
        return;
    }
    let files = Arc::new(Mutex::new(Files::new()));
    let (server, troubles) = Server::new(files.clone());
    let spawned = jfr_core::spawn(CONTROL_THREAD, move || server.run());
    if spawned.is_ok() {
        system::at_exit(remove_files);
        *current = Some(files);
    } else {
        lock(&files).remove();
    }
    drop(current);
    server::report(troubles);
    if let Err(error) = spawned {
        log::warn!(target: "jfr", "cannot start the thread of the control socket: {error}");
    }
}

extern "C" fn remove_files() {
    if let Some(files) = FILES.get().and_then(|files| lock(files).take()) {
        lock(&files).remove();
    }
}

/// No user code runs under these locks, and what they guard is valid at every step.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
