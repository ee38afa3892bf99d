//! What all threads share: the catalog, the sinks, and the way to every outbox.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use jfr_core::{CallPath, Lazy, Lock};

use super::catalog::Catalog;
use super::events::{Source, Unwritten};
use super::outbox::Entries;
use super::sink::Sink;
use super::tree::{Listed, Node, Tree};
use super::{Cause, GENERATION, Variant};
use crate::flow::Snapshot;
use crate::hashing::HashMap;

/// More snapshots than this do not wait for the recorder thread.
const MOST_UNWRITTEN: usize = 1024;

pub(super) static LEDGER: Lazy<Lock<Ledger>> = Lazy::new(|| Lock::new(Ledger::default()));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SinkId(u32);

/// A new period begins whenever a sink opens or begins an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Period(u64);

/// Changes only under the ledger's lock.
static PERIOD: AtomicU64 = AtomicU64::new(0);

impl Period {
    pub(super) fn current() -> Self {
        Self(PERIOD.load(Relaxed))
    }

    pub(super) fn begin() -> Self {
        Self(PERIOD.fetch_add(1, Relaxed) + 1)
    }
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) catalog: Catalog,
    pub(super) sinks: HashMap<SinkId, Sink>,
    outboxes: Vec<Arc<Entries>>,
    last_generation: u32,
    /// Snapshots that are to become events.
    pub(super) unwritten: VecDeque<Unwritten>,
}

impl Ledger {
    pub(super) fn open(&mut self, is_monitor: bool) -> SinkId {
        jfr_core::start_clock();
        self.last_generation += 1;
        let mut sink = Sink::new(self.last_generation, is_monitor);
        sink.make_room(&self.catalog.all);
        self.sinks.insert(SinkId(self.last_generation), sink);
        GENERATION.store(self.last_generation, Release);
        SinkId(self.last_generation)
    }

    pub(super) fn close(&mut self, id: SinkId) {
        if self.sinks.remove(&id).is_some() && self.sinks.is_empty() {
            GENERATION.store(0, Release);
            self.catalog.clear();
        }
    }

    pub(super) fn register(&mut self, entries: Entries) -> Arc<Entries> {
        let entries = Arc::new(entries);
        self.outboxes.push(entries.clone());
        entries
    }

    pub(super) fn take_in(&mut self, entries: &Entries) {
        let mut entries = entries.0.lock();
        for sink in self.sinks.values_mut() {
            let since = sink.generation;
            let wanted = entries.iter().filter(|entry| entry.generation >= since);
            wanted.for_each(|entry| sink.add(entry.slot, entry.length, entry.own));
        }
        entries.clear();
    }

    pub(super) fn forget_locked_outboxes(&mut self) {
        self.outboxes.retain(|entries| entries.0.try_lock().is_some());
    }

    /// Brings the sinks up to date.
    pub(super) fn take_in_all(&mut self) {
        let outboxes = std::mem::take(&mut self.outboxes);
        outboxes.iter().for_each(|entries| self.take_in(entries));
        self.outboxes = outboxes;
    }

    /// Counts a run without the help of an outbox, unless no sink wants it. Returns its flow.
    pub(super) fn add_run(
        &mut self,
        hash: u64,
        tree: &Tree,
        list: &[Listed],
        generation: u32,
    ) -> Option<Arc<Variant>> {
        self.sinks.values().find(|sink| sink.generation <= generation)?;
        let (variant, overflow) = self.catalog.find(hash, tree, list);
        let (list, scale) =
            (if variant.is_overflow { &list[..1] } else { list }, jfr_core::nanos_per_tick());
        for sink in self.sinks.values_mut() {
            sink.make_room(&self.catalog.all);
            if sink.generation > generation {
                continue;
            }
            overflow.iter().chain(&tree.overflow).for_each(|&(site, cause)| sink.note(site, cause));
            for listed in list {
                let slot = variant.slot_of(listed.lineage);
                for (length, own) in tree.samples_of(listed.index, scale) {
                    sink.add(slot, length, if variant.is_overflow { length } else { own });
                }
                let folded = tree[listed.index].folded.iter().filter(|folded| folded.count > 0);
                folded.for_each(|folded| sink.merge(slot, folded));
            }
        }
        Some(variant)
    }

    /// What a sink has so far. With a `source`, that also goes into the recordings.
    pub(super) fn snapshot(&mut self, id: SinkId, source: Option<Source>) -> Snapshot {
        self.take_in_all();
        let (snapshot, span) = self.sinks[&id].snapshot(&self.catalog.all);
        if let Some(source) =
            source.filter(|_| Unwritten::is_wanted() && self.unwritten.len() < MOST_UNWRITTEN)
        {
            self.unwritten.push_back(Unwritten { snapshot: snapshot.clone(), span, source });
        }
        snapshot
    }
}

pub(crate) fn open_sink() -> SinkId {
    LEDGER.lock().open(false)
}

pub(crate) fn finish_capture(id: SinkId) -> Snapshot {
    let (mut ledger, source) = (LEDGER.lock(), Some(Source::Capture));
    let snapshot = ledger.snapshot(id, source);
    ledger.close(id);
    drop(ledger);
    // Here, so that the recorder thread need not.
    CallPath::name_all();
    snapshot
}

pub(crate) fn close_sink(id: SinkId) {
    LEDGER.lock().close(id);
}

pub(super) fn unregister(entries: &Arc<Entries>) {
    let mut ledger = LEDGER.lock();
    ledger.take_in(entries);
    ledger.outboxes.retain(|other| !Arc::ptr_eq(other, entries));
}

/// Names a run whose guard was leaked, in the sinks that would have counted it.
pub(super) fn note_leak(root: &Node, generation: u32) {
    for sink in LEDGER.lock().sinks.values_mut() {
        if sink.generation <= generation {
            sink.note_run(root, Cause::Leak, None);
        }
    }
}

/// Names an endless run in each sink that has opened or begun an interval since the run was last
/// named. Returns the present period.
#[cold]
pub(super) fn note_endless(root: &Node, named_in: Option<Period>) -> Period {
    let mut ledger = LEDGER.lock();
    for sink in ledger.sinks.values_mut() {
        sink.note_run(root, Cause::Endless, named_in);
    }
    Period::current()
}
