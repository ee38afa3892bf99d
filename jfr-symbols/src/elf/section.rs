//! Reads a section's bytes through a small cache of blocks.
//!
//! The file is not mapped. A mapping takes address space for all of the file, and the kernel makes
//! many pages resident around each one that is touched.

use std::cell::RefCell;
use std::rc::Rc;

use super::open_file::OpenFile;
use super::zlib::Inflater;
use super::{zeroed, zstd};

/// A section is read in blocks of this many bytes.
pub(super) const BLOCK: usize = 16 << 10;

/// A run of bytes in a file.
pub(super) struct FileRange {
    pub(super) file: Rc<OpenFile>,
    pub(super) offset: u64,
    pub(super) length: usize,
}

impl FileRange {
    /// Fills `buffer` with the bytes that begin `start` bytes into the range.
    pub(super) fn read(&self, start: usize, buffer: &mut [u8]) -> Option<()> {
        self.file.read_at(self.offset + start as u64, buffer).ok()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    None,
    Zlib,
    Zstd,
    Unknown,
}

/// Where and how a section is stored.
pub(super) struct StoredSection {
    pub(super) range: FileRange,
    pub(super) compression: Compression,
    /// The size after decompression.
    pub(super) size: usize,
}

/// Produces any block of a section. Each kind of compression has one.
pub(super) trait BlockSource {
    /// Fills `block` with the section's bytes from `start`, which is a multiple of [`BLOCK`].
    fn read_block(&mut self, start: usize, block: &mut [u8]) -> Option<()>;
}

impl BlockSource for FileRange {
    fn read_block(&mut self, start: usize, block: &mut [u8]) -> Option<()> {
        self.read(start, block)
    }
}

impl BlockSource for Vec<u8> {
    fn read_block(&mut self, start: usize, block: &mut [u8]) -> Option<()> {
        block.copy_from_slice(self.get(start..start + block.len())?);
        Some(())
    }
}

pub(super) struct CachedSection {
    size: usize,
    cache: RefCell<Cache>,
}

struct Cache {
    source: Box<dyn BlockSource>,
    /// A block's slot is its number modulo the number of slots, which is a power of two.
    slots: Vec<CachedBlock>,
}

#[derive(Clone, Default)]
struct CachedBlock {
    number: Option<usize>,
    bytes: Vec<u8>,
}

impl CachedSection {
    /// Opens a section, which will take about `memory` bytes at most.
    pub(super) fn open(stored: StoredSection, memory: usize) -> Option<Self> {
        let StoredSection { range, compression, size } = stored;
        let (source, for_blocks): (Box<dyn BlockSource>, _) = match compression {
            Compression::None => (Box::new(range), memory),
            Compression::Zlib => {
                (Box::new(Inflater::new(range, size, memory / 4 * 3)?), memory / 4)
            }
            Compression::Zstd => (zstd::unpack(&range, size, memory / 4 * 3)?, memory / 4),
            Compression::Unknown => return None,
        };
        let slots = (for_blocks / BLOCK).clamp(2, size.div_ceil(BLOCK).max(2) * 2);
        let slots = vec![CachedBlock::default(); 1 << slots.ilog2()];
        Some(Self { size, cache: RefCell::new(Cache { source, slots }) })
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Calls `read` with the bytes from `offset` to the end of their block. There is at least one.
    #[inline]
    pub(super) fn with_bytes<T>(&self, offset: usize, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        if offset >= self.size {
            return None;
        }
        let mut cache = self.cache.borrow_mut();
        let number = offset / BLOCK;
        let index = number & (cache.slots.len() - 1);
        if cache.slots[index].number != Some(number) {
            cache.load(index, number, self.size)?;
        }
        Some(read(&cache.slots[index].bytes[offset % BLOCK..]))
    }
}

impl Cache {
    #[cold]
    fn load(&mut self, index: usize, number: usize, section_size: usize) -> Option<()> {
        let slot = &mut self.slots[index];
        let start = number * BLOCK;
        let length = BLOCK.min(section_size - start);
        slot.number = None;
        if slot.bytes.len() != length {
            slot.bytes = zeroed(length)?;
        }
        self.source.read_block(start, &mut slot.bytes)?;
        slot.number = Some(number);
        Some(())
    }
}
