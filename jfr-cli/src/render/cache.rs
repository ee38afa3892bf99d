//! Caches the text of threads, stack traces and other constants, which most events repeat.

use std::ops::Range;

use foldhash::HashMap;
use jfr_format::raw::Field;

/// The cache is emptied when it holds this many bytes.
const CAPACITY: usize = 16 << 20;

/// All that a constant's text depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CacheKey {
    /// The field is known by its address, which stays while the chunk does.
    pub(super) field: *const Field,
    pub(super) key: u64,
    pub(super) depth: usize,
}

#[derive(Default)]
pub(super) struct TextCache {
    ranges: HashMap<CacheKey, Range<usize>>,
    text: Vec<u8>,
}

impl TextCache {
    #[inline]
    pub(super) fn get(&self, reference: CacheKey) -> Option<&[u8]> {
        self.ranges.get(&reference).map(|range| &self.text[range.clone()])
    }

    pub(super) fn insert(&mut self, reference: CacheKey, text: &[u8]) {
        if text.len() > CAPACITY / 16 {
            return;
        }
        if self.text.len() + text.len() > CAPACITY || self.ranges.len() > CAPACITY / 128 {
            self.ranges.clear();
            self.text.clear();
        }
        let start = self.text.len();
        self.text.extend_from_slice(text);
        self.ranges.insert(reference, start..self.text.len());
    }
}
