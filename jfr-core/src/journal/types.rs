//! The recorder thread's copy of the registry, which it reads without a lock.

use jfr_format::buffer::Rewrite;
use jfr_format::write::TypeId;

use crate::commit::registry::{self, Entry};

#[derive(Default)]
pub(super) struct Types {
    entries: Vec<&'static Entry>,
    /// Asked for every event. With thousands of types, asking the entry would miss the cache.
    has_rewrite: Vec<bool>,
}

impl Types {
    /// Learns of those that have been registered since.
    pub(super) fn catch_up(&mut self) {
        registry::catch_up(&mut self.entries);
        let new = &self.entries[self.has_rewrite.len()..];
        self.has_rewrite.extend(new.iter().map(|entry| entry.rewrite.is_some()));
    }

    pub(super) fn entries(&self) -> &[&'static Entry] {
        &self.entries
    }

    /// What the type's events need to become finished records.
    #[inline(always)]
    pub(super) fn rewrite(&self, id: TypeId) -> Option<&'static Rewrite> {
        let index = id.event_index();
        if *self.has_rewrite.get(index)? { self.entries[index].rewrite.as_ref() } else { None }
    }
}
