//! Writes what is due, and cleans up, when the program ends.

use std::sync::Once;
use std::time::Instant;
use std::{panic, thread};

use super::{Recording, fault};
use crate::{lock, os, recorder, subscription};

pub(super) fn watch() {
    extern "C" fn on_exit() {
        // A logger may panic here, for want of its thread-locals, and must not abort the exit.
        _ = panic::catch_unwind(|| stop_all("Exit"));
    }
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| os::at_exit(on_exit));
}

pub(super) fn stop_all(reason: &'static str) {
    if !recorder::is_here() || lock::inside_recorder() {
        return;
    }
    fault::write_pending();
    _ = recorder::ask(move |worker| worker.announce_exit(reason));
    for recording in Recording::all() {
        if recording.dumps_on_exit {
            recording.stop_or_log();
        } else {
            // Its duration may have ended just now.
            drop(recording.files());
        }
    }
    let followed_until = recorder::ask(|worker| worker.stop_the_rest());
    subscription::wait_at_exit();
    if let Ok(Some(end)) = followed_until {
        thread::sleep(end.saturating_duration_since(Instant::now()));
    }
    _ = recorder::ask(|worker| worker.remove_repository());
}
