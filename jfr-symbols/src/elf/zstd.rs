//! Unpacks a section that is compressed with zstd.
//!
//! The decompressor's state takes megabytes, so it cannot be saved at checkpoints as zlib's is.
//! The section is unpacked once instead: into memory if it is small, and else into a temporary file.

use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::open_file::OpenFile;
use super::section::{BLOCK, BlockSource, FileRange};
use super::zeroed;

/// A window of this size is always allowed. It is enough for all of zstd's levels up to 19.
const USUAL_WINDOW: usize = 8 << 20;

/// Unpacks a section of `size` bytes. The result holds no more than `memory` bytes.
pub(super) fn unpack(
    packed: &FileRange,
    size: usize,
    memory: usize,
) -> Option<Box<dyn BlockSource>> {
    let window = memory.max(USUAL_WINDOW);
    if size <= memory {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).ok()?;
        decode(packed, size, window, |_, part| {
            bytes.extend_from_slice(part);
            Ok(())
        })?;
        return Some(Box::new(bytes));
    }
    let file = OpenFile::temporary(packed.file.descriptors()).ok()?;
    decode(packed, size, window, |offset, part| file.write_at(offset as u64, part))?;
    Some(Box::new(FileRange { file: Rc::new(file), offset: 0, length: size }))
}

/// Hands each part of the section to `store`, with its offset. Fails unless they make `size` bytes.
fn decode(
    packed: &FileRange,
    size: usize,
    window: usize,
    mut store: impl FnMut(usize, &[u8]) -> io::Result<()>,
) -> Option<()> {
    let mut input = BufReader::with_capacity(BLOCK, RangeReader { packed, position: 0 });
    let mut output = zeroed(8 * BLOCK)?;
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(window as u64);
    let mut produced = 0;
    // Some linkers write a section as several frames.
    while !input.fill_buf().ok()?.is_empty() {
        decoder.reset(&mut input).ok()?;
        while !decoder.is_finished() {
            decoder.decode_blocks(&mut input, BlockDecodingStrategy::UptoBlocks(1)).ok()?;
            while decoder.can_collect() > 0 {
                let length = decoder.read(&mut output).ok()?;
                if length == 0 || length > size - produced {
                    return None;
                }
                store(produced, &output[..length]).ok()?;
                produced += length;
            }
        }
    }
    (produced == size).then_some(())
}

/// Reads the compressed bytes from their start to their end.
struct RangeReader<'a> {
    packed: &'a FileRange,
    position: usize,
}

impl Read for RangeReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.packed.length - self.position);
        self.packed.read(self.position, &mut buffer[..length]).ok_or(io::ErrorKind::Other)?;
        self.position += length;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;
    use crate::Descriptors;

    #[test]
    fn several_frames_are_unpacked_into_memory_or_a_file_if_their_size_is_right() {
        let section = Vec::from_iter((0..3 * BLOCK).map(|index| (index % 251) as u8));
        let frames =
            section.chunks(20_000).map(|it| compress_to_vec(it, CompressionLevel::Fastest));
        let bytes = Vec::from_iter(frames.flatten());
        let file = Rc::new(OpenFile::temporary(Descriptors::Shared).unwrap());
        file.write_at(0, &bytes).unwrap();
        let packed = FileRange { file: Rc::clone(&file), offset: 0, length: bytes.len() };
        let cut_short = FileRange { file, offset: 0, length: bytes.len() - 9 };
        for memory in [0, 1 << 20] {
            let mut block = [0; BLOCK];
            let mut unpacked = unpack(&packed, section.len(), memory).unwrap();
            unpacked.read_block(BLOCK, &mut block).unwrap();
            assert_eq!(block, section[BLOCK..2 * BLOCK]);
            assert!(unpack(&packed, section.len() - 1, memory).is_none());
            assert!(unpack(&packed, section.len() + 1, memory).is_none());
            assert!(unpack(&cut_short, section.len(), memory).is_none());
        }
    }
}
