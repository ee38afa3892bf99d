//! How the flow profiler joins the runtime.

use std::time::{Duration, Instant};

use jfr_annotations::{Flows, RecordingOptions};
use jfr_core::{CallPath, ChunkEnd, Feature};

use super::events::{self, Unwritten};
use super::ledger::LEDGER;
use super::monitor;

pub(crate) struct FlowProfiler;

impl Feature for FlowProfiler {
    fn install(&self) {
        events::register();
    }

    fn starts(&self, options: &RecordingOptions) {
        options.flow_stacks.into_iter().for_each(super::use_stacks);
        if options.flows != Flows::Off {
            monitor::heed_recordings();
        }
    }

    fn running(&self, options: &[&RecordingOptions]) {
        monitor::follow_recordings(options.iter().fold(Flows::Off, |all, it| all.merge(it.flows)));
    }

    fn forked(&self) {
        // Other threads may have held the locks of their outboxes, and of runs that they share.
        LEDGER.lock().forget_locked_outboxes();
        let frames = super::thread::with(|thread| Some(std::mem::take(&mut thread.frames)));
        std::mem::forget(frames);
        monitor::forked();
    }

    fn work(&self) -> Option<Instant> {
        // Whoever took a snapshot is naming its calls, which must not hold up this thread.
        if !CallPath::is_naming() {
            write_snapshots();
        }
        Unwritten::is_wanted().then(|| Instant::now() + Duration::from_secs(1))
    }

    fn chunk_ends(&self, reason: ChunkEnd) {
        if reason == ChunkEnd::Stop && Unwritten::is_wanted() {
            monitor::cut_short();
        }
        write_snapshots();
    }
}

fn write_snapshots() {
    let unwritten = std::mem::take(&mut LEDGER.lock().unwritten);
    unwritten.iter().for_each(Unwritten::commit);
}
