//! The recorder thread's copy of the registry of event types, which it reads without a lock.

use std::sync::Arc;

use jfr_format::buffer::Rewrite;
use jfr_format::write::{TypeId, metadata_record};

use crate::commit::registry::{self, RegisteredType};

pub(super) struct KnownTypes {
    entries: Vec<&'static RegisteredType>,
    /// Read for every event. With thousands of types, reading the entry itself would miss the cache.
    has_rewrite: Vec<bool>,
    /// The metadata record, until another type is registered.
    metadata: Option<Arc<[u8]>>,
    utc_offset: i32,
}

impl KnownTypes {
    pub(super) fn new(utc_offset: i32) -> Self {
        Self { entries: Vec::new(), has_rewrite: Vec::new(), metadata: None, utc_offset }
    }

    /// Copies the types that have been registered since the last call.
    pub(super) fn catch_up(&mut self) {
        registry::catch_up(&mut self.entries);
        let new = &self.entries[self.has_rewrite.len()..];
        if !new.is_empty() {
            self.has_rewrite.extend(new.iter().map(|entry| entry.rewrite.is_some()));
            self.metadata = None;
        }
    }

    /// The metadata record that declares all registered types. It is the same `Arc` for as long as
    /// no type is added, so comparing pointers tells whether a chunk's record is up to date.
    pub(super) fn metadata(&mut self) -> Arc<[u8]> {
        self.catch_up();
        let types = self.entries.iter().map(|entry| &entry.event_type);
        self.metadata.get_or_insert_with(|| metadata_record(types, self.utc_offset).into()).clone()
    }

    pub(super) fn entries(&self) -> &[&'static RegisteredType] {
        &self.entries
    }

    /// What the type's events need to become finished records.
    #[inline(always)]
    pub(super) fn rewrite(&self, id: TypeId) -> Option<&'static Rewrite> {
        let index = id.event_index();
        if *self.has_rewrite.get(index)? { self.entries[index].rewrite.as_ref() } else { None }
    }
}
