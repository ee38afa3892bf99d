//! A mapping that is made ready piece by piece, so that it takes room only as it is used.
//!
//! Touching a page of a file for which the file system has no room raises SIGBUS. So room is reserved
//! for each segment before its first use, and a segment that gets none becomes private memory.
//! Its pages are then mapped in one step, or else one commit in a hundred would take a page fault.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::{io, slice, thread};

use jfr_format::leftovers::layout::{SEGMENT, Word};
use memmap2::{MmapMut, MmapRaw};

use super::file::SharedFile;

const UNREADY: u8 = 0;
const BECOMING_PRIVATE: u8 = 1;
const READY: u8 = 2;
const UNUSABLE: u8 = 3;

#[derive(Debug)]
pub(super) struct Memory {
    map: MmapRaw,
    file: Option<SharedFile>,
    /// The state of each segment.
    segments: Box<[AtomicU8]>,
}

impl Memory {
    pub(super) fn private(size: usize) -> io::Result<Self> {
        Ok(Self::new(MmapMut::map_anon(size)?.into(), None))
    }

    /// The file has `size` bytes, a whole number of segments.
    pub(super) fn shared(file: SharedFile, size: usize) -> io::Result<Self> {
        file.reserve(0..SEGMENT)?;
        let memory = Self::new(file.map(size)?, Some(file));
        memory.segments[0].store(READY, Relaxed);
        Ok(memory)
    }

    fn new(map: MmapRaw, file: Option<SharedFile>) -> Self {
        let segments = (0..map.len().div_ceil(SEGMENT)).map(|_| AtomicU8::new(UNREADY)).collect();
        Self { map, file, segments }
    }

    pub(super) fn len(&self) -> usize {
        self.map.len()
    }

    pub(super) fn file(&self) -> Option<&SharedFile> {
        self.file.as_ref()
    }

    pub(super) fn area(&'static self, range: Range<usize>) -> Area {
        assert!(
            range.start.is_multiple_of(8) && range.start <= range.end && range.end <= self.len()
        );
        Area { memory: self, start: range.start, len: range.len() }
    }

    /// Puts private zeros in its place. Only for a child of `fork`, which will not use it again.
    pub(super) fn let_go(&self) {
        // SAFETY: the mapping is ours, and no other thread is left that relies on its contents.
        unsafe { SharedFile::make_private(self.map.as_mut_ptr(), self.len()) };
    }

    /// These lie in the first segment, which is always ready.
    pub(super) fn header(&'static self, word: Word) -> &'static AtomicU64 {
        &self.area(0..128).words()[word as usize]
    }

    #[cold]
    fn prepare(&'static self, index: usize) -> bool {
        let (state, range) = (&self.segments[index], index * SEGMENT..(index + 1) * SEGMENT);
        let has_room = self.file.as_ref().is_none_or(|file| file.reserve(range.clone()).is_ok());
        let next = if has_room { READY } else { BECOMING_PRIVATE };
        #[cfg(target_os = "linux")]
        if has_room {
            // Where the kernel cannot, each page is mapped at its first use.
            let len = SEGMENT.min(self.len() - range.start);
            _ = self.map.advise_range(memmap2::Advice::PopulateWrite, range.start, len);
        }
        if state.compare_exchange(UNREADY, next, AcqRel, Acquire).is_ok() && next != READY {
            self.header(Word::IsPartial).store(1, Relaxed);
            // SAFETY: the segment is ours, and nothing has been written to it: it was never ready.
            let is_private = unsafe {
                SharedFile::make_private(self.map.as_mut_ptr().add(range.start), SEGMENT)
            };
            state.store(if is_private { READY } else { UNUSABLE }, Release);
        }
        while state.load(Acquire) == BECOMING_PRIVATE {
            thread::yield_now();
        }
        state.load(Acquire) == READY
    }
}

/// A part of the memory, which is zero at first and stays mapped for good.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    memory: &'static Memory,
    start: usize,
    len: usize,
}

impl Area {
    /// One in private memory of its own.
    pub(crate) fn private(size: usize) -> io::Result<Self> {
        Ok(Box::leak(Box::new(Memory::private(size)?)).area(0..size))
    }

    pub(crate) fn len(self) -> usize {
        self.len
    }

    /// Makes these bytes of it ready, which must be done before they are touched. If they have been
    /// used before, that is a load for each segment.
    #[inline]
    #[must_use]
    pub(crate) fn prepare(self, range: Range<usize>) -> bool {
        let mut segments =
            (self.start + range.start) / SEGMENT..(self.start + range.end).div_ceil(SEGMENT);
        segments
            .all(|at| self.memory.segments[at].load(Acquire) == READY || self.memory.prepare(at))
    }

    #[inline]
    pub(crate) fn start(self) -> NonNull<u8> {
        // SAFETY: the area lies within the mapping, which is not at address 0.
        unsafe { NonNull::new_unchecked(self.memory.map.as_mut_ptr().add(self.start)) }
    }

    /// For an area that is reached in no other way.
    #[inline]
    pub(crate) fn words(self) -> &'static [AtomicU64] {
        // SAFETY: it is aligned, initialised and mapped for good, and only these atomics reach it.
        unsafe { slice::from_raw_parts(self.start().as_ptr().cast(), self.len / 8) }
    }
}
