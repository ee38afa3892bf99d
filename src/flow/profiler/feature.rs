//! The part of the flow profiler that the recorder thread owns: it follows the options of the
//! recordings, and writes snapshots as events.

use std::time::{Duration, Instant};

use jfr_annotations::Flows;
use jfr_core::{CallPath, ChunkEnd, Feature, RecordingsChange};

use super::events::UnwrittenSnapshot;
use super::ledger::LEDGER;
use super::monitor;

#[derive(Default)]
pub(crate) struct FlowProfiler {
    /// The monitoring that the running recordings ask for together.
    monitoring: Flows,
    /// How many snapshots have been written. The events of a snapshot share its number.
    snapshots_written: i64,
}

impl FlowProfiler {
    fn write_snapshots(&mut self) {
        let unwritten = std::mem::take(&mut LEDGER.lock().unwritten);
        for snapshot in unwritten {
            self.snapshots_written += 1;
            snapshot.commit(self.snapshots_written);
        }
    }
}

impl Feature for FlowProfiler {
    fn recordings_changed(&mut self, change: &RecordingsChange<'_>) {
        let started = change.started.map(|options| &options.flow);
        if let Some(uses_stacks) = started.and_then(|options| options.uses_stacks) {
            super::use_stacks(uses_stacks);
        }
        let requests = change.running.iter().map(|options| options.flow.monitoring);
        let monitoring = requests.fold(Flows::Off, Flows::merge);
        // A new recording that asks for flows overrides an earlier `stop_monitoring`, even if other
        // recordings have asked for the same interval before.
        let is_asked_again = started.is_some_and(|options| options.monitoring != Flows::Off);
        if is_asked_again || monitoring != self.monitoring {
            self.monitoring = monitoring;
            monitor::follow_recordings(monitoring);
        }
    }

    fn work(&mut self) -> Option<Instant> {
        // The thread that took a snapshot may still be looking up the names of its functions. The
        // recorder thread must not wait for that.
        if !CallPath::is_naming() {
            self.write_snapshots();
        }
        UnwrittenSnapshot::is_wanted().then(|| Instant::now() + Duration::from_secs(1))
    }

    fn chunk_ends(&mut self, reason: ChunkEnd) {
        if reason == ChunkEnd::Stop && UnwrittenSnapshot::is_wanted() {
            monitor::cut_short();
        }
        self.write_snapshots();
    }
}

/// Switches monitoring off in a child of `fork`, and forgets what other threads may have locked.
pub(crate) fn forked() {
    // Other threads may have held the locks of their outboxes, and of runs that they share.
    LEDGER.lock().forget_locked_outboxes();
    let frames = super::thread::with(|thread| Some(std::mem::take(&mut thread.frames)));
    std::mem::forget(frames);
    monitor::forked();
}
