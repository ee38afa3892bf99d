//! What takes the place of a chunk whose bytes are gone, so that its events count as lost.

use std::sync::Arc;

use jfr_format::header::Header;

use super::chunk::{Chunk, Finished, Place};
use super::chunk_writer::beginning;
use crate::base::Error;
use crate::journal::own_events::Batch;

impl Chunk {
    /// One that remembers all but the bytes of this finished one.
    pub(crate) fn without_bytes(&self) -> Self {
        self.in_other_place(Place::Gone)
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(self.place, Place::Gone)
    }

    /// Waits until it is finished. If it cannot be read, gives one for the same time that reports
    /// its events as lost, and the reason.
    pub(crate) fn stand_in(&self) -> Option<(Self, Error)> {
        let reason = self.contents().err()?;
        let Finished { header, end, ref metadata, worth, .. } = *self.wait();
        let batch = Batch::of_loss_at(end.ticks, worth, worth.bytes);
        let (header, bytes) = beginning(header, metadata, &batch);
        let (header, metadata) = (Header { state: Header::FINISHED, ..header }, metadata.clone());
        let finished = Finished { header, end, metadata, worth, failure: None, tally: batch.tally };
        let chunk = Self {
            start: self.start,
            overhead: header.size,
            size: header.size.into(),
            finished: Arc::new(finished).into(),
            place: Place::Memory(bytes.into()),
        };
        Some((chunk, reason))
    }
}
