//! Counters in a mapped file, which hold what a program had acknowledged when it was killed.

#![allow(unsafe_code)]

use std::fs::File;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use memmap2::MmapRaw;

pub(crate) struct Ledger(MmapRaw);

impl Ledger {
    const COUNTERS: usize = 16;

    pub(crate) fn open(path: &Path) -> Self {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path).unwrap();
        file.set_len(8 * Self::COUNTERS as u64).unwrap();
        Self(MmapRaw::map_raw(&file).unwrap())
    }

    pub(crate) fn counter(&self, index: usize) -> &AtomicU64 {
        assert!(index < Self::COUNTERS);
        // SAFETY: the word is mapped and aligned, and every process reaches it only as an atomic.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().cast::<u64>().add(index)) }
    }
}
