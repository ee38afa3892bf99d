//! Chooses what a dump is made of, so that it holds the newest data that fits its size.
//!
//! It is whole chunks, each copied or filtered, and before them one that is made to measure.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use jfr_format::cut::{Cut, Cutter};
use jfr_format::module::Module;
use jfr_format::read::Event;

use super::filter::{Filter, Filters, Reason};
use super::{Source, cut};
use crate::base::{Error, ErrorKind};

/// A dump has whole chunks only if its size is this many times what each takes when it is empty.
const WORTH_CHUNKS: u64 = 8;

/// Up to this size, a dump merges chunks that are mostly metadata. That is done in memory.
const MOST_MERGED: u64 = 4 << 20;

/// Room for the events that come once a chunk, and for the thread and the stack of one event.
const CONSTANTS: u64 = 4 << 10;

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) oldest: Option<Cut>,
    /// Oldest first.
    pub(super) whole: Vec<Source>,
    /// The time before which data had to go for the size, in nanoseconds since the Unix epoch.
    pub(super) cut_at: Option<i64>,
}

pub(super) struct Budget {
    pub(super) bytes: u64,
    /// Whether to fill it to the last event, which takes reading a chunk. Else seven eighths do.
    pub(super) is_exact: bool,
}

impl Plan {
    /// `metadata` is the newest, which the first chunk gets, and each that is not copied.
    pub(super) fn new(
        mut sources: Vec<Source>,
        filters: &mut Filters,
        metadata: &Arc<[u8]>,
        budget: &Budget,
    ) -> Result<Self, Error> {
        let least = Cutter::new(metadata).most_bytes();
        if budget.bytes < least {
            let message = format!(
                "a maxsize of {} bytes is too small: the metadata needs at least {least} bytes",
                budget.bytes
            );
            return Err(Error::new(message).of_kind(ErrorKind::Invalid));
        }
        let is_outdated = |source: &Source| !Arc::ptr_eq(&source.chunk.wait().metadata, metadata);
        let added = |is_needed| if is_needed { metadata.len() as u64 } else { 0 };
        // What is not copied gets settings of its own, which take less room than the metadata.
        let mut may_grow = |source: &Source| is_outdated(source) || !filters.of(source).keeps_all();
        let most: u64 = sources.iter().map(|it| it.chunk.size() + added(may_grow(it))).sum();
        if most <= budget.bytes {
            return Ok(Self { whole: sources, ..Self::default() });
        }
        let overhead = sources.last().map_or(0, |newest| newest.chunk.overhead).max(least);
        let reserve = added(sources.iter().any(is_outdated));
        let largest = budget.bytes.saturating_sub(overhead + CONSTANTS).max(CONSTANTS);
        let failed = |cause| Error::os("read a chunk", cause);
        // Those of the newest chunks that fit whole.
        let (mut sizes, mut left) = (Vec::new(), budget.bytes);
        if budget.bytes / WORTH_CHUNKS >= overhead {
            for source in sources.iter().rev() {
                let size = size_of(&filters.of(source), metadata);
                if size + reserve > left {
                    break;
                }
                sizes.push(size);
                left -= size;
            }
        }
        let is_wasteful = sizes.len() as u64 * overhead > budget.bytes / 2;
        if is_wasteful && sizes.len() < sources.len() && budget.bytes <= MOST_MERGED {
            let mut merged = Self::default();
            merged.fill(&sources, filters, metadata, budget.bytes, largest).map_err(failed)?;
            if merged.cut_at.is_some() {
                return Ok(merged);
            }
            // Chunks stay apart, each with its settings, as far as the events leave room for that.
            let size = merged.oldest.map_or(0, |cut| cut.header.size);
            sizes.truncate(((budget.bytes / 8 * 7).saturating_sub(size) / overhead) as usize);
            left = budget.bytes - sizes.iter().sum::<u64>();
        }
        let whole = sources.split_off(sources.len() - sizes.len());
        let first_whole = whole.first().filter(|_| !sources.is_empty());
        let mut plan =
            Self { cut_at: first_whole.map(|it| it.chunk.start.epoch_nanos), ..Self::default() };
        let is_full = left < overhead || !budget.is_exact && left < budget.bytes / 8;
        if whole.is_empty() || !is_full {
            plan.fill(&sources, filters, metadata, left, largest).map_err(failed)?;
        }
        Ok(Self { whole, ..plan })
    }

    /// Makes one chunk of at most `limit` bytes, from the newest events of `sources`. An event of more
    /// than `largest` bytes could fit no dump of this size, and must not keep out all before it.
    fn fill(
        &mut self,
        sources: &[Source],
        filters: &mut Filters,
        metadata: &[u8],
        limit: u64,
        largest: u64,
    ) -> io::Result<()> {
        let mut cutter = Cutter::new(metadata);
        let (mut span, mut modules) = (None, HashSet::new());
        self.cut_at = None;
        for source in sources.iter().rev() {
            let (filter, is_newest) = (filters.of(source), span.is_none());
            let mut header = filter.header_from(i64::MIN);
            let is_read = is_newest || filter.may_have_data();
            if let Some(contents) = is_read.then(|| filter.open().ok()).flatten() {
                let chunk = filter.parse(contents)?;
                let is_wanted = |(reason, event): &(Reason, Event)| {
                    // An older chunk may list a library that has been unloaded since.
                    let is_news = *reason != Reason::Context
                        || Module::of(event).map_or(is_newest, |module| modules.insert(module));
                    is_news && event.payload_len() as u64 <= largest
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
            let (end, flags) = span.map_or(
                (header.start_nanos + header.duration_nanos, header.flags),
                |later: jfr_format::header::Header| {
                    (later.start_nanos + later.duration_nanos, later.flags)
                },
            );
            (header.duration_nanos, header.flags) = (end - header.start_nanos, flags);
            span = Some(header);
            if self.cut_at.is_some() {
                break;
            }
        }
        self.oldest = span.map(|header| cutter.finish(header));
        Ok(())
    }
}

/// What a chunk takes in a dump. One that cannot be read is reported when it is to be written.
fn size_of(filter: &Filter<'_>, metadata: &[u8]) -> u64 {
    if filter.keeps_all() {
        return filter.finished.header.size;
    }
    let made = filter.open().ok().and_then(|contents| cut(filter, contents, metadata).ok());
    made.map_or(filter.finished.header.size + metadata.len() as u64, |cut| cut.header.size)
}
