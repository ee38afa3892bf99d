//! The recorder thread's copy of the registry, which it reads without a lock.

use jfr_annotations::FieldDeclaration;
use jfr_format::write::TypeId;

use crate::registry::{self, Entry};

#[derive(Default)]
pub(super) struct Types {
    entries: Vec<&'static Entry>,
    /// Asked for every event. With thousands of types, asking the entry would miss the cache.
    has_threads: Vec<bool>,
}

impl Types {
    /// Learns of those that have been registered since.
    pub(super) fn catch_up(&mut self) {
        registry::catch_up(&mut self.entries);
        let new = &self.entries[self.has_threads.len()..];
        self.has_threads.extend(new.iter().map(|entry| entry.fields_with_threads.is_some()));
    }

    pub(super) fn entries(&self) -> &[&'static Entry] {
        &self.entries
    }

    /// The type's own fields, if any of them holds a thread.
    #[inline(always)]
    pub(super) fn fields_with_threads(&self, id: TypeId) -> Option<&'static [FieldDeclaration]> {
        let index = id.event_index();
        if *self.has_threads.get(index)? { self.entries[index].fields_with_threads } else { None }
    }
}
