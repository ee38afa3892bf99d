//! Every site that has had an error, with its exact count.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::hashing::HashMap;

/// What a site is known by. It stays for the life of the process.
#[derive(Debug)]
pub(crate) struct SiteNames {
    pub(crate) type_name: &'static str,
    /// `file:line:column`
    pub(crate) location: Box<str>,
}

/// One thread's errors at one site, in a cache line that only that thread writes.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct Counter(AtomicU64);

impl Counter {
    #[inline(always)]
    pub(super) fn add_one(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }
}

#[derive(Debug)]
pub(super) struct SiteCounters {
    pub(super) names: &'static SiteNames,
    counters: Vec<Arc<Counter>>,
    /// The errors of threads that have no counter any more.
    pub(super) retired: u64,
}

impl SiteCounters {
    pub(super) fn total(&self) -> u64 {
        self.retired + self.counters.iter().map(|counter| counter.0.load(Relaxed)).sum::<u64>()
    }

    pub(super) fn add_counter(&mut self) -> Arc<Counter> {
        let counter = Arc::<Counter>::default();
        self.counters.push(counter.clone());
        counter
    }

    pub(super) fn retire(&mut self, counter: &Arc<Counter>) {
        self.counters.retain(|other| !Arc::ptr_eq(other, counter));
        self.retired += counter.0.load(Relaxed);
    }
}

#[derive(Debug, Default)]
pub(super) struct Sites {
    pub(super) all: Vec<SiteCounters>,
    /// Keyed by the contents of the location and the name, since the compiler may give one location
    /// several addresses.
    indexes: HashMap<(&'static Location<'static>, &'static str), usize>,
    type_indexes: HashMap<&'static str, usize>,
}

impl Sites {
    /// The site's index. If it is new, `on_new` is told the index of its type.
    pub(super) fn index_of(
        &mut self,
        location: &'static Location<'static>,
        type_name: &'static str,
        on_new: impl FnOnce(usize),
    ) -> usize {
        *self.indexes.entry((location, type_name)).or_insert_with(|| {
            let next_type = self.type_indexes.len();
            on_new(*self.type_indexes.entry(type_name).or_insert(next_type));
            let names =
                Box::leak(Box::new(SiteNames { type_name, location: location.to_string().into() }));
            self.all.push(SiteCounters { names, counters: Vec::new(), retired: 0 });
            self.all.len() - 1
        })
    }
}
