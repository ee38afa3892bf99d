//! Writes a recovery's chunks, by the rules that readers have for a file.

use std::io::{self, Write};

use super::Report;
use super::rebuilt::RebuiltChunk;
use super::types::DeclaredTypes;
use crate::header::Header;
use crate::raw::{self, Clock};

pub(super) struct Output<'a> {
    pub(super) out: &'a mut dyn Write,
    pub(super) types: &'a DeclaredTypes,
    /// The best known rate. It goes into every header, since the JDK reads only the first.
    pub(super) ticks_per_second: i64,
    /// The times of the last chunk that was written.
    pub(super) last: Option<Header>,
    /// Whether a chunk was copied that contradicts the types.
    pub(super) is_disputed: bool,
    pub(super) report: Report,
}

impl Output<'_> {
    /// Copies a sound chunk, which has this many events.
    pub(super) fn copy(
        &mut self,
        chunk: &raw::Chunk,
        events: u64,
        next_start: Option<i64>,
    ) -> io::Result<()> {
        let mut header = self.header(*chunk.header(), next_start);
        let agrees = self.types.begin_with(chunk.metadata());
        self.is_disputed |= !agrees;
        // `jfr view` knows only the types of the first chunk.
        let is_stale =
            agrees && self.last.is_none() && chunk.metadata().id != self.types.metadata.id;
        let added = if is_stale { &self.types.record[..] } else { &[] };
        if is_stale {
            header.metadata = header.size;
            header.size += added.len() as u64;
        }
        let parts = [&header.to_bytes(), &chunk.bytes()[Header::LEN..], added];
        parts.iter().try_for_each(|part| self.out.write_all(part))?;
        self.note(header, header.size, events);
        Ok(())
    }

    /// Writes a chunk that begins as `header` says. It lasts until the next chunk, or its last
    /// event.
    pub(super) fn write(
        &mut self,
        chunk: &RebuiltChunk<'_>,
        mut header: Header,
        next_start: Option<i64>,
    ) -> io::Result<()> {
        header.ticks_per_second = self.ticks_per_second;
        if header.state != Header::FINISHED {
            let last_event =
                chunk.ticks.map(|(_, end)| Clock::new(&header).epoch_nanos(end).saturating_add(1));
            let end = next_start.or(last_event).unwrap_or(header.start_nanos);
            header.duration_nanos =
                header.duration_nanos.max(end.saturating_sub(header.start_nanos));
        }
        let header = self.header(header, next_start);
        let size = chunk.write_to(header, self.out)?;
        self.note(header, size, chunk.count);
        Ok(())
    }

    /// The header of an unfinished chunk that begins at this time.
    pub(super) fn begin_at(&self, start_nanos: i64, start_ticks: i64) -> Header {
        Header {
            version: Header::VERSION,
            size: 0,
            checkpoint: 0,
            metadata: 0,
            start_nanos,
            duration_nanos: 0,
            start_ticks,
            ticks_per_second: self.ticks_per_second,
            state: 1,
            flags: 0,
        }
    }

    /// The header of an unfinished chunk that begins where the last chunk has ended.
    pub(super) fn begin_next(&self) -> Option<Header> {
        let Header { start_nanos, duration_nanos, start_ticks, .. } = self.last?;
        let ticks = (duration_nanos as f64 * self.ticks_per_second as f64 / 1e9) as i64;
        Some(self.begin_at(
            start_nanos.saturating_add(duration_nanos),
            start_ticks.saturating_add(ticks),
        ))
    }

    fn header(&self, old: Header, next_start: Option<i64>) -> Header {
        let longest = next_start.unwrap_or(i64::MAX).saturating_sub(old.start_nanos);
        Header {
            duration_nanos: old.duration_nanos.min(longest).max(1),
            ticks_per_second: self.ticks_per_second,
            state: Header::FINISHED,
            flags: Header::VARINTS,
            ..old
        }
    }

    fn note(&mut self, header: Header, size: u64, events: u64) {
        self.last = Some(header);
        self.report.size += size;
        self.report.events += events;
    }
}
