//! Unpacks a gzip, zip or LZ4 input while it is read.
//!
//! An [`Input`] knows the packing by the first bytes, not by a file's name, and never seeks, so it
//! works on a pipe. Nothing is unpacked ahead of the reader, whose limit on the size of a chunk
//! therefore bounds the memory. Without the feature `decompress`, a packed input is an error.

#[cfg(feature = "decompress")]
mod decoder;
#[cfg(feature = "decompress")]
mod zip;

use std::io::{self, BufReader, Chain, Cursor, Read, Take};

use crate::read::Error;

/// An input with its first bytes put back. The `Take` is there to count: unlike a wrapper of our
/// own, it lets a file read into memory that has not been cleared.
type RawInput<R> = BufReader<Chain<Cursor<Vec<u8>>, Take<R>>>;

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Lz4,
    Zip,
}

impl Packing {
    const MAGIC_LEN: usize = 4;

    fn of(first: &[u8]) -> Option<Self> {
        match first {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // The second is the legacy frame of `lz4 -l`.
            [0x04, 0x22, 0x4D, 0x18, ..] | [0x02, 0x21, 0x4C, 0x18, ..] => Some(Self::Lz4),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Lz4 => "LZ4",
            Self::Zip => "zip",
        }
    }
}

/// A file or other stream of bytes, which is unpacked if it needs to be.
pub(crate) struct Input<R: Read>(InputState<R>);

enum InputState<R: Read> {
    Unknown(RawInput<R>),
    Plain(RawInput<R>),
    #[cfg(feature = "decompress")]
    Packed(Box<decoder::Unpacker<RawInput<R>>>),
}

impl<R: Read> Input<R> {
    /// The input that consists of `first` and then `rest`. Nothing is read yet.
    pub(crate) fn new(first: Vec<u8>, rest: R) -> Self {
        Self(InputState::Unknown(BufReader::new(Cursor::new(first).chain(rest.take(u64::MAX)))))
    }

    /// Finds out whether the input is packed, unless that is known. Until then nothing is unpacked.
    pub(crate) fn detect_packing(self) -> Result<Self, Error> {
        let InputState::Unknown(mut input) = self.0 else { return Ok(self) };
        let (first, rest) = input.get_mut().get_mut();
        let first = first.get_mut();
        let missing = Packing::MAGIC_LEN.saturating_sub(first.len());
        rest.take(missing as u64).read_to_end(first).map_err(Error::io)?;
        match Packing::of(first) {
            None => Ok(Self(InputState::Plain(input))),
            #[cfg(feature = "decompress")]
            Some(packing) => {
                Ok(Self(InputState::Packed(decoder::Unpacker::new(packing, input).into())))
            }
            #[cfg(not(feature = "decompress"))]
            Some(packing) => {
                let advice = "unpack it, or switch on the Cargo feature `decompress`";
                let message = format!("the input is packed with {}: {advice}", packing.name());
                Err(Error::new(crate::read::ErrorKind::Unsupported, message))
            }
        }
    }

    /// Appends `count` bytes, or all that are left, and says how many.
    pub(crate) fn append(&mut self, count: u64, bytes: &mut Vec<u8>) -> io::Result<u64> {
        let appended = match &mut self.0 {
            InputState::Unknown(input) | InputState::Plain(input) => {
                input.take(count).read_to_end(bytes)
            }
            #[cfg(feature = "decompress")]
            InputState::Packed(decoder) => decoder.take(count).read_to_end(bytes),
        };
        Ok(appended? as u64)
    }

    /// About how many bytes have been taken from the underlying reader.
    pub(crate) fn consumed(&self) -> u64 {
        let input = match &self.0 {
            InputState::Unknown(input) | InputState::Plain(input) => Some(input),
            #[cfg(feature = "decompress")]
            InputState::Packed(decoder) => decoder.input(),
        };
        input.map_or(0, |input| u64::MAX - input.get_ref().get_ref().1.limit())
    }
}
