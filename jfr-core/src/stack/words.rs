//! Arrays of atomic words that cost no memory until they are touched.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::{io, slice};

use memmap2::{MmapMut, MmapRaw};

/// `N` words of mapped memory, page-aligned and zero at first.
pub(super) struct Words<const N: usize>(MmapRaw);

impl<const N: usize> Words<N> {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(MmapMut::map_anon(N * size_of::<AtomicU64>())?.into()))
    }
}

impl<const N: usize> Deref for Words<N> {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: The mapping is aligned, holds `N` initialised words, lives as long as `self`,
        // and is only ever reached through these atomics.
        unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), N) }
    }
}
