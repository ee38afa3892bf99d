//! Knows a packed input by its first bytes, and unpacks it as it is read.

#[cfg(feature = "decompress")]
mod decoder;
#[cfg(feature = "decompress")]
mod zip;

use std::io::{self, BufReader, Chain, Cursor, Read, Take};

use crate::read::Error;

/// An input with its first bytes put back. The `Take` is there to count: unlike a wrapper of our
/// own, it lets a file read into memory that has not been cleared.
type Rewound<R> = BufReader<Chain<Cursor<Vec<u8>>, Take<R>>>;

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

/// The content of an input.
pub(crate) struct Stream<R: Read>(State<R>);

enum State<R: Read> {
    Unknown(Rewound<R>),
    Plain(Rewound<R>),
    #[cfg(feature = "decompress")]
    Packed(Box<decoder::Decoder<Rewound<R>>>),
}

impl<R: Read> Stream<R> {
    /// The input that consists of `first` and then `rest`. Nothing is read yet.
    pub(crate) fn new(first: Vec<u8>, rest: R) -> Self {
        Self(State::Unknown(BufReader::new(Cursor::new(first).chain(rest.take(u64::MAX)))))
    }

    /// Finds out whether it is packed, unless that is known. Until then it reads as it stands.
    pub(crate) fn recognize(self) -> Result<Self, Error> {
        let State::Unknown(mut input) = self.0 else { return Ok(self) };
        let (first, rest) = input.get_mut().get_mut();
        let first = first.get_mut();
        let missing = Packing::MAGIC_LEN.saturating_sub(first.len());
        rest.take(missing as u64).read_to_end(first).map_err(Error::io)?;
        match Packing::of(first) {
            None => Ok(Self(State::Plain(input))),
            #[cfg(feature = "decompress")]
            Some(packing) => Ok(Self(State::Packed(decoder::Decoder::new(packing, input).into()))),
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
            State::Unknown(input) | State::Plain(input) => input.take(count).read_to_end(bytes),
            #[cfg(feature = "decompress")]
            State::Packed(decoder) => decoder.take(count).read_to_end(bytes),
        };
        Ok(appended? as u64)
    }

    /// About how many bytes it has taken from the input.
    pub(crate) fn consumed(&self) -> u64 {
        let input = match &self.0 {
            State::Unknown(input) | State::Plain(input) => Some(input),
            #[cfg(feature = "decompress")]
            State::Packed(decoder) => decoder.input(),
        };
        input.map_or(0, |input| u64::MAX - input.get_ref().get_ref().1.limit())
    }
}
