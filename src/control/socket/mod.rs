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

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{process, thread};

use files::Files;
use jfr_format::attach::CONTROL_THREAD;
use server::Server;

/// The process that opened the socket. A child of `fork` inherits all here, and must leave it alone.
static OWNER: AtomicU32 = AtomicU32::new(0);
static FILES: Mutex<Option<Arc<Mutex<Files>>>> = Mutex::new(None);

/// Opens the socket, unless this process has done so. Trouble is logged.
pub(super) fn open() {
    let mut current = lock(&FILES);
    if OWNER.load(Ordering::Acquire) == process::id() {
        return;
    }
    let files = Arc::new(Mutex::new(Files::new()));
    let (server, troubles) = Server::new(files.clone());
    let spawned = thread::Builder::new().name(CONTROL_THREAD.into()).spawn(move || server.run());
    if spawned.is_err() {
        lock(&files).remove();
    } else if OWNER.swap(process::id(), Ordering::AcqRel) == 0 {
        system::at_exit(remove_files);
    }
    *current = Some(files);
    drop(current);
    server::report(troubles);
    if let Err(error) = spawned {
        log::warn!(target: "jfr", "cannot start the thread of the control socket: {error}");
    }
}

extern "C" fn remove_files() {
    if OWNER.load(Ordering::Acquire) == process::id()
        && let Some(files) = &*lock(&FILES)
    {
        lock(files).remove();
    }
}

/// No user code runs under these locks, and what they guard is valid at every step.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
