//! Chooses what a dump is made of, so that it holds the newest data that fits its size.
//!
//! A dump takes the newest chunks that fit whole, each copied or filtered. If they leave more than
//! an eighth of the limit unused, one more chunk is made from the events before them.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use jfr_format::cut::{Cut, Cutter};
use jfr_format::header::Header;
use jfr_format::module::Module;
use jfr_format::read::Event;

use super::filter::{ChunkFilter, ChunkFilters, Reason};
use super::{ClaimedChunk, cut};
use crate::base::{Error, ErrorKind};

/// A dump takes whole chunks only if its limit is this many times the size of an empty chunk.
const LEAST_EMPTY_CHUNKS: u64 = 8;

/// Up to this size, a dump merges chunks that are mostly metadata. That is done in memory.
const MOST_MERGED: u64 = 4 << 20;

/// Room for the events that come once a chunk, and for the thread and the stack of one event.
const RESERVED_BYTES: u64 = 4 << 10;

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// The chunk that is made from the events before the whole chunks.
    pub(super) oldest: Option<Cut>,
    /// The chunks that fit whole, oldest first.
    pub(super) whole: Vec<ClaimedChunk>,
    /// The time before which data had to go for the size, in nanoseconds since the Unix epoch.
    pub(super) cut_at: Option<i64>,
}

impl Plan {
    /// `metadata` is the newest metadata record. The dump's first chunk gets it, and so does each
    /// chunk that is filtered.
    pub(super) fn new(
        mut sources: Vec<ClaimedChunk>,
        filters: &mut ChunkFilters,
        metadata: &Arc<[u8]>,
        limit: u64,
    ) -> Result<Self, Error> {
        let least = Cutter::new(metadata).most_bytes();
        if limit < least {
            let message = format!(
                "a maxsize of {limit} bytes is too small: the metadata needs at least {least} bytes"
            );
            return Err(Error::new(message).of_kind(ErrorKind::Invalid));
        }
        let is_outdated =
            |source: &ClaimedChunk| !Arc::ptr_eq(&source.chunk.wait().metadata, metadata);
        let added = |is_needed| if is_needed { metadata.len() as u64 } else { 0 };
        // A filtered chunk gets settings of its own, which take less room than the metadata.
        let mut may_grow =
            |source: &ClaimedChunk| is_outdated(source) || !filters.of(source).keeps_all();
        let most: u64 = sources.iter().map(|it| it.chunk.size() + added(may_grow(it))).sum();
        if most <= limit {
            return Ok(Self { whole: sources, ..Self::default() });
        }
        let overhead = sources.last().map_or(0, |newest| newest.chunk.overhead).max(least);
        let reserve = added(sources.iter().any(is_outdated));
        let largest = limit.saturating_sub(overhead + RESERVED_BYTES).max(RESERVED_BYTES);
        let failed = |cause| Error::os("read a chunk", cause);
        // The sizes of the newest chunks that fit whole, and the room that they leave.
        let mut sizes = Vec::new();
        let mut left = limit;
        if limit / LEAST_EMPTY_CHUNKS >= overhead {
            for source in sources.iter().rev() {
                let size = size_of(&filters.of(source), metadata);
                if size + reserve > left {
                    break;
                }
                sizes.push(size);
                left -= size;
            }
        }
        // Chunks that are mostly metadata must not push events out, so such chunks are merged.
        let is_wasteful = sizes.len() as u64 * overhead > limit / 2;
        if is_wasteful && sizes.len() < sources.len() && limit <= MOST_MERGED {
            let mut merged = Self::default();
            merged.fill(&sources, filters, metadata, limit, largest).map_err(failed)?;
            if merged.cut_at.is_some() {
                return Ok(merged);
            }
            // Chunks stay apart, each with its settings, as far as the events leave room for that.
            let size = merged.oldest.map_or(0, |cut| cut.header.size);
            sizes.truncate(((limit / 8 * 7).saturating_sub(size) / overhead) as usize);
            left = limit - sizes.iter().sum::<u64>();
        }
        let whole = sources.split_off(sources.len() - sizes.len());
        let first_whole = whole.first().filter(|_| !sources.is_empty());
        let mut plan =
            Self { cut_at: first_whole.map(|it| it.chunk.start.epoch_nanos), ..Self::default() };
        if left >= limit / 8 {
            plan.fill(&sources, filters, metadata, left, largest).map_err(failed)?;
        }
        Ok(Self { whole, ..plan })
    }

    /// Makes one chunk of at most `limit` bytes, from the newest events of `sources`. An event of
    /// more than `largest` bytes could fit no dump of this size, and must not keep out all before
    /// it.
    fn fill(
        &mut self,
        sources: &[ClaimedChunk],
        filters: &mut ChunkFilters,
        metadata: &[u8],
        limit: u64,
        largest: u64,
    ) -> io::Result<()> {
        let mut cutter = Cutter::new(metadata);
        let mut span: Option<Header> = None;
        let mut modules = HashSet::new();
        self.cut_at = None;
        for source in sources.iter().rev() {
            let filter = filters.of(source);
            let is_newest = span.is_none();
            let mut header = filter.header_from(i64::MIN);
            let is_read = is_newest || filter.may_have_data();
            if is_read && let Ok(contents) = filter.open() {
                let chunk = filter.parse(contents)?;
                let is_wanted = |(reason, event): &(Reason, Event)| {
                    // An older chunk may list a library that has been unloaded since.
                    let is_new = *reason != Reason::Context
                        || Module::of(event).map_or(is_newest, |module| modules.insert(module));
                    is_new && event.payload_len() as u64 <= largest
                };
                let mut events: Vec<_> = filter.events(&chunk).filter(is_wanted).collect();
                // In two steps, so that of two that ended at one tick the later comes first.
                events.sort_by_key(|(reason, _)| *reason);
                events.reverse();
                let (reasons, mut events): (Vec<_>, Vec<_>) = events.into_iter().unzip();
                let count = cutter.prepend_within(&chunk, &mut events, limit);
                if let Some(&left_out) = reasons.get(count) {
                    let end = if let Reason::Data(end) = left_out { end } else { i64::MAX };
                    header = filter.header_from(end);
                    self.cut_at = Some(header.start_nanos);
                }
            }
            if let Some(later) = span {
                header.duration_nanos =
                    later.start_nanos + later.duration_nanos - header.start_nanos;
                header.flags = later.flags;
            }
            span = Some(header);
            if self.cut_at.is_some() {
                break;
            }
        }
        self.oldest = span.map(|header| cutter.finish(header));
        Ok(())
    }
}

/// The bytes that a chunk takes in a dump. An unreadable chunk is reported later, when it is
/// written.
fn size_of(filter: &ChunkFilter<'_>, metadata: &[u8]) -> u64 {
    if filter.keeps_all() {
        return filter.finished.header.size;
    }
    let made = filter.open().ok().and_then(|contents| cut(filter, contents, metadata).ok());
    made.map_or(filter.finished.header.size + metadata.len() as u64, |cut| cut.header.size)
}
