//! The one checkpoint of a cut chunk.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::raw::Record;
use crate::varint;
use crate::write::{ENDS_A_FLUSH, Payload};

/// More than the record takes besides its pools, and than a pool takes besides its entries.
const HEAD_SIZE: usize = 3 * varint::MAX_LEN + 4;

/// Collects constants, each once, and writes them as one checkpoint record.
#[derive(Debug, Default)]
pub(crate) struct CheckpointBuilder {
    /// The values by the id of their class and their key.
    pools: BTreeMap<u64, BTreeMap<u64, Vec<u8>>>,
    /// The class and key of each constant, in the order in which they were added.
    added: Vec<(u64, u64)>,
    entries_size: usize,
}

impl CheckpointBuilder {
    pub(crate) fn add(&mut self, class: u64, key: u64, value: &[u8]) {
        if let Entry::Vacant(entry) = self.pools.entry(class).or_default().entry(key) {
            entry.insert(value.to_vec());
            self.added.push((class, key));
            self.entries_size += entry_size(key, value);
        }
    }

    /// Removes the constants of a class, and gives them by key.
    pub(super) fn take_pool(&mut self, class: u64) -> BTreeMap<u64, Vec<u8>> {
        let pool = self.pools.remove(&class).unwrap_or_default();
        self.added.retain(|&(added, _)| added != class);
        self.entries_size -= pool.iter().map(|(&key, value)| entry_size(key, value)).sum::<usize>();
        pool
    }

    /// How many constants it holds.
    pub(super) fn count(&self) -> usize {
        self.added.len()
    }

    /// Forgets all constants but the first `count`.
    pub(super) fn truncate(&mut self, count: usize) {
        for (class, key) in self.added.drain(count..) {
            let value = self.pools.get_mut(&class).and_then(|pool| pool.remove(&key));
            self.entries_size -= value.map_or(0, |value| entry_size(key, &value));
        }
        // An empty pool would stop the JDK's reader.
        self.pools.retain(|_, pool| !pool.is_empty());
    }

    /// An upper bound on the size of the record.
    pub(super) fn most_bytes(&self) -> usize {
        (1 + self.pools.len()) * HEAD_SIZE + self.entries_size
    }

    pub(crate) fn to_record(&self, start_ticks: i64) -> Vec<u8> {
        let duration = 0;
        let delta = 0;
        let mut record = Payload::default();
        record.varint(Record::CHECKPOINT).long(start_ticks);
        record.long(duration).long(delta).raw(&[ENDS_A_FLUSH]).varint(self.pools.len() as u64);
        for (&class, pool) in &self.pools {
            record.varint(class).varint(pool.len() as u64);
            for (&key, value) in pool {
                record.varint(key).raw(value);
            }
        }
        record.to_record()
    }
}

fn entry_size(key: u64, value: &[u8]) -> usize {
    varint::put(&mut [0; varint::MAX_LEN], key) + value.len()
}
