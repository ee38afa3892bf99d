//! Decodes the format's integers and strings, and never reads past the end.

use std::borrow::Cow;
use std::fmt;

/// How some bytes contradict the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "`Display` describes each")]
pub enum Fault {
    Overrun,
    BadSize,
    BadStringTag,
    BadStringIndex,
    BadClass,
    UndeclaredType,
    TooDeep,
    MetadataTooLarge,
    NoMetadata,
    BrokenChain,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Overrun => "a value runs past the end of its record",
            Self::BadSize => "a record has an impossible size",
            Self::BadStringTag => "a string has an unknown encoding",
            Self::BadStringIndex => "the metadata refers to a string that it does not have",
            Self::BadClass => "the metadata declares a type or field without its name or id",
            Self::UndeclaredType => "a value has a type that the metadata does not describe",
            Self::TooDeep => "values are nested deeper than the limit",
            Self::MetadataTooLarge => "the metadata unpacks to more than the limit",
            Self::NoMetadata => "the header does not point to a metadata record",
            Self::BrokenChain => "the chain of checkpoints is broken",
        })
    }
}

/// A recorded string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text<'a> {
    /// No string.
    Null,
    /// A key into the pool of strings.
    Key(u64),
    /// The string itself, with U+FFFD for what is not valid.
    Inline(Cow<'a, str>),
}

/// A position in bytes that end where the current record does.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Starts at `at`, which may lie past the end.
    #[inline]
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    /// One raw byte.
    #[inline]
    pub fn byte(&mut self) -> Result<u8, Fault> {
        let byte = *self.bytes.get(self.at).ok_or(Fault::Overrun)?;
        self.at += 1;
        Ok(byte)
    }

    /// `len` raw bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        let taken = self.rest().get(..len).ok_or(Fault::Overrun)?;
        self.at += len;
        Ok(taken)
    }

    /// `N` raw bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        self.take(N)?.try_into().map_err(|_| Fault::Overrun)
    }

    /// An integer: up to eight groups of 7 bits, and then one of 8.
    #[inline]
    pub fn varint(&mut self) -> Result<u64, Fault> {
        let mut value = 0;
        for group in 0..8 {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << (7 * group);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Ok(value | u64::from(self.byte()?) << 56)
    }

    /// The number of things that follow, each of which takes at least a byte.
    #[inline]
    pub fn count(&mut self) -> Result<usize, Fault> {
        let count = usize::try_from(self.varint()?).ok();
        count.filter(|&count| count <= self.rest().len()).ok_or(Fault::Overrun)
    }

    /// A string in any of its encodings.
    pub fn text(&mut self) -> Result<Text<'a>, Fault> {
        Ok(Text::Inline(match self.byte()? {
            0 => return Ok(Text::Null),
            1 => Cow::Borrowed(""),
            2 => return self.varint().map(Text::Key),
            3 => String::from_utf8_lossy(self.counted_bytes()?),
            4 => {
                let units = (0..self.count()?).map(|_| self.varint().map(|unit| unit as u16));
                Cow::Owned(String::from_utf16_lossy(&units.collect::<Result<Vec<_>, _>>()?))
            }
            5 => match self.counted_bytes()? {
                ascii if ascii.is_ascii() => String::from_utf8_lossy(ascii),
                latin1 => latin1.iter().copied().map(char::from).collect(),
            },
            _ => return Err(Fault::BadStringTag),
        }))
    }

    /// Steps over what [`Self::text`] would decode.
    #[inline]
    pub fn skip_text(&mut self) -> Result<(), Fault> {
        match self.byte()? {
            0 | 1 => Ok(()),
            2 => self.varint().map(drop),
            3 | 5 => self.counted_bytes().map(drop),
            4 => (0..self.count()?).try_for_each(|_| self.varint().map(drop)),
            _ => Err(Fault::BadStringTag),
        }
    }

    #[inline]
    fn counted_bytes(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.count()?;
        self.take(len)
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }
}

impl fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cursor({} of {})", self.at, self.bytes.len())
    }
}
