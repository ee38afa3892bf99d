//! A recording's life: its start, its dumps, and its end, also when the program exits.

use std::path::Path;
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::Instant;
use std::{panic, thread};

use jfr_annotations::RecordingOptions;

use crate::lock::{self, Lock};
use crate::recorder::{self, Held};
use crate::store::Destination;
use crate::subscription::{self, Feeder};
use crate::{Error, os};

const DEFAULT_MAX_SIZE: u64 = 250 << 20;

/// Those that have not been closed.
static OPEN: Lock<Vec<Arc<Recording>>> = Lock::new(Vec::new());

/// One recording. It stays until [`close`](Self::close), or the end of the process.
#[derive(Debug)]
pub struct Recording {
    id: u64,
    name: String,
    /// Until it has been written. Locked meanwhile, so that an exit waits for that.
    destination: Mutex<Option<Destination>>,
}

impl Recording {
    /// Starts recording, or fails without any effect on the recordings that run.
    pub fn start(options: &RecordingOptions) -> Result<Arc<Self>, Error> {
        let destination = options.destination.as_deref().map(Destination::checked).transpose()?;
        let id = hold(options, None)?;
        let name = options.name.clone().unwrap_or_else(|| id.to_string());
        let recording = Arc::new(Self { id, name, destination: Mutex::new(destination) });
        OPEN.lock().push(recording.clone());
        Ok(recording)
    }

    /// A number that no other recording of this process has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The name that it was given, or else its id.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Writes all that has been recorded so far.
    pub fn dump(&self, path: &Path) -> Result<(), Error> {
        let destination = Destination::checked(path)?;
        let id = self.id;
        let (snapshot, trouble) = recorder::ask(move |worker| worker.snapshot(id))??;
        let complete = snapshot.write(&destination)?;
        incomplete(trouble.or(complete.err()).or(snapshot.wait()))
    }

    /// Stops recording, and writes the destination unless that has been done.
    pub fn stop(&self) -> Result<(), Error> {
        let id = self.id;
        let (snapshot, mut trouble) = recorder::ask(move |worker| {
            worker.stop(id);
            worker.snapshot(id)
        })??;
        let mut unwritten = self.destination.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(destination) = &*unwritten {
            let complete = snapshot.write(destination)?;
            trouble = trouble.or(complete.err());
            *unwritten = None;
        }
        incomplete(trouble.or(snapshot.wait()))
    }

    /// Stops, and deletes what is not in a file of the user's. A failure is logged.
    pub fn close(&self) {
        if !recorder::is_here() {
            return;
        }
        self.stop_or_log();
        let id = self.id;
        OPEN.lock().retain(|open| open.id != id);
        _ = recorder::ask(move |worker| worker.release(id));
    }

    fn stop_or_log(&self) {
        if let Err(error) = self.stop() {
            log::error!(target: "jfr", "recording {:?}: {error}", self.name);
        }
    }
}

/// Has the recorder keep what `options` ask for, or pass it to `feeder`. Returns the id.
pub(crate) fn hold(options: &RecordingOptions, feeder: Option<Feeder>) -> Result<u64, Error> {
    let max_size = match options.max_size {
        None => DEFAULT_MAX_SIZE,
        Some(0) => u64::MAX,
        Some(bytes) => bytes,
    };
    recorder::start()?;
    watch_for_exit();
    let held = Held::new(options.rules().cloned().collect(), max_size, options.overflow, feeder);
    recorder::ask(move |worker| worker.start(held))?
}

fn incomplete(trouble: Option<Error>) -> Result<(), Error> {
    trouble.map_or(Ok(()), |error| Err(error.within("the recording lacks some events")))
}

fn watch_for_exit() {
    extern "C" fn on_exit() {
        // A logger may panic here, for want of its thread-locals, and must not abort the exit.
        _ = panic::catch_unwind(|| stop_all("Exit"));
    }
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        os::at_exit(on_exit);
        // An abort runs no exit handlers, so the panic hook is the last chance.
        if cfg!(panic = "abort") && !thread::panicking() {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                previous(info);
                stop_all("Panic");
            }));
        }
    });
}

fn stop_all(reason: &'static str) {
    if !recorder::is_here() || lock::inside_recorder() {
        return;
    }
    _ = recorder::ask(move |worker| worker.announce_exit(reason));
    let open = OPEN.lock().clone();
    open.iter().for_each(|recording| recording.stop_or_log());
    let followed_until = recorder::ask(|worker| worker.stop_the_rest());
    subscription::wait_at_exit();
    if let Ok(Some(end)) = followed_until {
        thread::sleep(end.saturating_duration_since(Instant::now()));
    }
    _ = recorder::ask(|worker| worker.remove_repository());
}
