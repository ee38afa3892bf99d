//! Where a thread leaves the durations of its flows, so that it rarely needs the ledger's lock.

use std::sync::Arc;

use jfr_core::Lock;

use super::Variant;
use super::ledger::{self, LEDGER};
use super::tree::{BlockTree, ListedNode};
use crate::hashing::HashMap;

/// The most durations in an outbox. Once it is half full, its thread moves them to the ledger as
/// soon as the ledger's lock is free.
const CAPACITY: usize = 512;

/// One duration of one block, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measurement {
    pub(super) slot: u32,
    pub(super) generation: u32,
    pub(super) length: u64,
    pub(super) own: u64,
}

/// The durations in one outbox, on a cache line of their own. The ledger takes them before each
/// snapshot.
#[derive(Debug)]
#[repr(align(128))]
pub(super) struct Measurements(pub(super) Lock<Vec<Measurement>>);

#[derive(Default)]
pub(super) struct Outbox {
    /// `None` until the first run has ended and the outbox has been registered with the ledger.
    measurements: Option<Arc<Measurements>>,
    /// The flows that this thread has seen, by the hash of their tree.
    known: HashMap<u64, Arc<Variant>>,
    /// The generation for which `known` is valid.
    known_in: u32,
    list: Vec<ListedNode>,
}

impl Outbox {
    /// Counts a run that has ended, and calls `counted` with its flow and its nodes. Does nothing if
    /// no sink wants the run.
    #[inline]
    pub(super) fn add(
        &mut self,
        tree: &BlockTree,
        generation: u32,
        counted: impl FnOnce(&Variant, &[ListedNode]),
    ) {
        let hash = tree.list(&mut self.list);
        let known = self.known.get(&hash).filter(|_| generation == self.known_in);
        if let Some(variant) = known {
            let is_added = self.add_known(variant, tree);
            if is_added {
                return counted(variant, &self.list);
            }
        }
        if let Some(variant) = self.add_under_lock(hash, tree, generation) {
            counted(&variant, &self.list);
        }
    }

    /// Adds the durations of a run to the outbox. Returns `false` if they must go to the ledger.
    #[inline]
    fn add_known(&self, variant: &Variant, tree: &BlockTree) -> bool {
        let (Some(measurements), Some(count), None) =
            (&self.measurements, tree.loose_samples(), tree.overflow)
        else {
            return false;
        };
        let mut waiting = measurements.0.lock();
        let scale = jfr_core::nanos_per_tick();
        if waiting.len() + count > CAPACITY {
            return false;
        }
        let generation = self.known_in;
        for (position, listed) in self.list.iter().enumerate() {
            let slot = variant.slot_of(position, listed.lineage);
            for (length, own) in tree.samples_of(listed.index, scale) {
                waiting.push(Measurement { slot, generation, length, own });
            }
        }
        let is_due = waiting.len() >= CAPACITY / 2;
        drop(waiting);
        if is_due && let Some(mut ledger) = LEDGER.try_lock() {
            ledger.take_in(measurements);
        }
        true
    }

    #[cold]
    fn add_under_lock(
        &mut self,
        hash: u64,
        tree: &BlockTree,
        generation: u32,
    ) -> Option<Arc<Variant>> {
        let mut ledger = LEDGER.lock();
        let variant = ledger.add_run(hash, tree, &self.list, generation)?;
        let measurements = self.measurements.get_or_insert_with(|| {
            ledger.register(Measurements(Lock::for_one_thread(Vec::with_capacity(CAPACITY))))
        });
        ledger.take_in(measurements);
        // The catalog may have been emptied between two generations.
        if self.known_in != generation {
            self.known_in = generation;
            self.known.clear();
        }
        if !variant.is_overflow {
            self.known.insert(hash, variant.clone());
        }
        Some(variant)
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        if let Some(measurements) = &self.measurements {
            ledger::unregister(measurements);
        }
    }
}
