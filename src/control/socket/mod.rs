//! The Unix socket through which `jcmd` and `rjfr` give commands.
//!
//! One thread, `jfr-control`, accepts clients, collects their requests and keeps the files in `/tmp`
//! alive. It never waits for a client. Each whole request is answered on a thread of its own.

mod answer;
mod files;
mod pending;
mod server;
mod system;
mod watch;
mod workers;

use std::panic;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use files::Files;
use jfr_core::{PerProcess, descriptors};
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
    // The files are made before this returns, but by the thread that is to use their descriptors.
    let (report, reported) = mpsc::channel();
    let servers_files = files.clone();
    let spawned = descriptors::spawn(CONTROL_THREAD, move || {
        let (server, troubles) = Server::new(servers_files);
        _ = report.send(troubles);
        server.run();
    });
    let troubles = match spawned {
        Ok(_) => {
            system::at_exit(remove_files);
            *current = Some(files);
            reported.recv().unwrap_or_default()
        }
        Err(error) => vec![format!("cannot start the thread of the control socket: {error}")],
    };
    drop(current);
    log_all(troubles);
}

extern "C" fn remove_files() {
    if let Some(files) = FILES.get().and_then(|files| lock(files).take()) {
        let troubles = lock(&files).remove();
        // A logger may panic here, for want of its thread-locals, and must not abort the exit.
        _ = panic::catch_unwind(|| log_all(troubles));
    }
}

/// A logger is the program's code, so this must not be called under a lock.
fn log_all(troubles: Vec<String>) {
    for trouble in troubles {
        log::warn!(target: "jfr", "{trouble}");
    }
}

/// No user code runs under these locks, and what they guard is valid at every step.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
