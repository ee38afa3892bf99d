//! Dumps at a panic or a trigger, paced so that a storm of them does no harm.
//!
//! A fault that comes too soon after a dump is not forgotten: it waits, with all that follow it.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use jfr_annotations::DumpOptions;

use super::{Recording, RecordingState};
use crate::dump::PreparedDump;
use crate::{PerProcess, hooks, recorder};

/// The pause after a dump doubles with each, from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(32)];

/// After this long without a dump, a storm is over.
const CALM: Duration = Duration::from_secs(300);

const PANIC: u8 = 1;
const TRIGGER: u8 = 2;

/// The kinds of fault that no dump has begun for yet.
static PENDING: AtomicU8 = AtomicU8::new(0);

/// Whether a thread is on its way to write them.
static IS_ATTENDED: AtomicBool = AtomicBool::new(false);

/// When the last dumps were done, and the pause after that. Locked while they are written.
static PACE: PerProcess<Mutex<Pace>> = PerProcess::new();

/// The same for dumps within the panic hook alone, so that a trigger cannot hold back the dump of
/// a panic that ends the process.
static PANIC_PACE: PerProcess<Mutex<Pace>> = PerProcess::new();

thread_local! {
    /// A thread that panics while it writes must not wait for itself.
    static IS_WRITING: Cell<bool> = const { Cell::new(false) };
}

type Pace = Option<(Instant, Duration)>;

/// Has the reason committed, and asks for dumps. It never waits, not even for room.
pub fn trigger(commit_reason: impl FnOnce()) {
    crate::lock::without_waiting(commit_reason);
    if PENDING.load(Relaxed) & TRIGGER == 0 && recorder::is_here() {
        PENDING.fetch_or(TRIGGER, SeqCst);
        recorder::wake();
    }
}

/// Writes the dumps now, if the pace allows it or there is no later: the process may not outlive
/// the panic.
pub(super) fn panicked() {
    if IS_WRITING.get() || !Recording::all().iter().any(|recording| recording.dumps_on_panic) {
        return;
    }
    PENDING.fetch_or(PANIC, SeqCst);
    // Waits for the dump of another thread's panic, which the program's hook might cut short.
    let mut pace = lock(&PANIC_PACE);
    if cfg!(panic = "abort") || time_to_wait(*pace).is_zero() {
        write_pending();
        slow_down(&mut pace);
    } else {
        recorder::wake();
    }
}

/// For the recorder thread: starts a thread for the faults that wait, if there are any.
pub(crate) fn attend() {
    if PENDING.load(SeqCst) == 0 || IS_ATTENDED.swap(true, SeqCst) {
        return;
    }
    let spawned = crate::spawn("jfr-dump", || {
        while PENDING.load(SeqCst) != 0 {
            let mut pace = lock(&PACE);
            let wait = time_to_wait(*pace);
            if wait.is_zero() {
                write(&mut pace);
            }
            drop(pace);
            thread::sleep(wait);
        }
        IS_ATTENDED.store(false, SeqCst);
        recorder::wake();
    });
    if spawned.is_err() {
        IS_ATTENDED.store(false, SeqCst);
    }
}

/// Writes what waits, whatever the pace, and waits for what is being written: data is about to go.
pub(super) fn write_pending() {
    if !IS_WRITING.get() {
        write(&mut lock(&PACE));
    }
}

fn lock(pace: &PerProcess<Mutex<Pace>>) -> MutexGuard<'static, Pace> {
    pace.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn forked() {
    PENDING.store(0, SeqCst);
    IS_ATTENDED.store(false, SeqCst);
}

fn time_to_wait(pace: Pace) -> Duration {
    pace.map_or(Duration::ZERO, |(done, pause)| pause.saturating_sub(done.elapsed()))
}

fn write(pace: &mut Pace) {
    let kinds = PENDING.swap(0, SeqCst);
    if kinds == 0 {
        return;
    }
    IS_WRITING.set(true);
    let mut running = Recording::all();
    running.retain(|it| it.info().is_ok_and(|info| info.state() == RecordingState::Running));
    if kinds & TRIGGER == 0 || running.iter().any(|recording| recording.dumps_on_panic) {
        running.retain(|recording| recording.dumps_on_panic);
    }
    for recording in &running {
        let dump = PreparedDump::of(Some(recording.id), &DumpOptions::default());
        let name = &recording.name;
        // Not logged here: the panic may have come from inside the logger.
        hooks::warn(match dump.and_then(|dump| recording.files().write_fault(dump)) {
            Ok(dumped) => {
                let path = dumped.path().unwrap_or("".as_ref());
                format!("after a fault, recording {name:?} was written to {path:?}")
            }
            Err(error) => format!("after a fault, recording {name:?} was not written: {error}"),
        });
    }
    IS_WRITING.set(false);
    if !running.is_empty() {
        slow_down(pace);
    }
}

fn slow_down(pace: &mut Pace) {
    let storm = pace.filter(|(done, _)| done.elapsed() < CALM);
    let pause = storm.map_or(PAUSES[0], |(_, pause)| (2 * pause).min(PAUSES[1]));
    *pace = Some((Instant::now(), pause));
}
