//! Reads any block of a section that is compressed with zlib, without holding all of the section.
//!
//! Such a section can only be decompressed from its start. So the decompressor's state is saved at
//! even distances on the first way through, and a later read resumes at the last checkpoint before it.

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush};

use super::section::{BLOCK, BlockSource, FileRange};
use super::zeroed;

/// A checkpoint takes 43 KB, so closer ones would save little over holding the section itself.
const MIN_SPACING: usize = 8 * BLOCK;

/// Deflate compresses no better than this, so a section that claims more is damaged.
const MAX_RATIO: usize = 1032;

pub(super) struct Inflater {
    input: BufferedInput,
    /// Where the last read ended.
    current: InflatePosition,
    /// The positions at 0, `spacing`, twice `spacing` and so on, as far as they have been reached.
    checkpoints: Vec<InflatePosition>,
    spacing: usize,
}

/// The compressed bytes, with a buffer that holds some of them.
struct BufferedInput {
    range: FileRange,
    buffer: Vec<u8>,
    /// Which block of the range is in the buffer.
    buffered: Option<usize>,
}

#[derive(Clone)]
struct InflatePosition {
    state: Box<InflateState>,
    consumed: usize,
    produced: usize,
}

impl Inflater {
    /// Makes a decompressor for a section of `size` bytes. Its checkpoints will take about `memory` bytes.
    pub(super) fn new(range: FileRange, size: usize, memory: usize) -> Option<Self> {
        if size / MAX_RATIO > range.length {
            return None;
        }
        let affordable = (memory / size_of::<InflateState>()).max(1);
        let spacing = size.div_ceil(affordable).next_multiple_of(BLOCK).max(MIN_SPACING);
        let mut checkpoints = Vec::new();
        checkpoints.try_reserve_exact(size.div_ceil(spacing)).ok()?;
        let state = Box::new(InflateState::new(DataFormat::ZLibIgnoreChecksum));
        let current = InflatePosition { state, consumed: 0, produced: 0 };
        let input = BufferedInput { range, buffer: zeroed(BLOCK)?, buffered: None };
        Some(Self { input, current, checkpoints, spacing })
    }

    /// Decompresses the next `output.len()` bytes.
    fn advance(&mut self, mut output: &mut [u8]) -> Option<()> {
        let current = &mut self.current;
        if current.produced == self.checkpoints.len() * self.spacing {
            self.checkpoints.push(current.clone());
        }
        while !output.is_empty() {
            let input = self.input.bytes_from(current.consumed)?;
            let result = inflate(&mut current.state, input, output, MZFlush::None);
            if result.bytes_consumed == 0 && result.bytes_written == 0 {
                return None;
            }
            current.consumed += result.bytes_consumed;
            current.produced += result.bytes_written;
            output = &mut output[result.bytes_written..];
        }
        Some(())
    }
}

impl BlockSource for Inflater {
    fn read_block(&mut self, start: usize, block: &mut [u8]) -> Option<()> {
        let before = self.checkpoints.get(start / self.spacing).or(self.checkpoints.last());
        if let Some(checkpoint) = before
            && !(checkpoint.produced..=start).contains(&self.current.produced)
        {
            self.current.clone_from(checkpoint);
        }
        // Steps end at the borders of blocks, so that none passes over a checkpoint.
        let mut skipped = [0; BLOCK];
        while self.current.produced < start {
            self.advance(&mut skipped[self.current.produced % BLOCK..])?;
        }
        self.advance(block)
    }
}

impl BufferedInput {
    /// Some of the compressed bytes from `offset` on. It is empty only at their end.
    fn bytes_from(&mut self, offset: usize) -> Option<&[u8]> {
        let number = offset / BLOCK;
        let length = BLOCK.min(self.range.length - number * BLOCK);
        if self.buffered != Some(number) {
            self.buffered = None;
            self.range.read(number * BLOCK, &mut self.buffer[..length])?;
            self.buffered = Some(number);
        }
        Some(&self.buffer[offset % BLOCK..length])
    }
}
