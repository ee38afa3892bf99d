//! Decodes the format's integers and strings, and never reads past the end.

use std::borrow::Cow;
use std::fmt;

use crate::varint;
use crate::write::StringTag;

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
    rest: &'a [u8],
    /// The offset at which `rest` ends.
    end: usize,
}

impl<'a> Cursor<'a> {
    /// Starts at `at`, or at the end if that comes first.
    #[inline]
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { rest: bytes.get(at..).unwrap_or_default(), end: bytes.len() }
    }

    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> usize {
        self.end - self.rest.len()
    }

    /// How many bytes are left.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// One raw byte.
    #[inline]
    pub fn byte(&mut self) -> Result<u8, Fault> {
        self.rest.split_off_first().copied().ok_or(Fault::Overrun)
    }

    /// `len` raw bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        let (taken, rest) = self.rest.split_at_checked(len).ok_or(Fault::Overrun)?;
        self.rest = rest;
        Ok(taken)
    }

    /// `N` raw bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        self.take(N)?.try_into().map_err(|_| Fault::Overrun)
    }

    /// An integer.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Fault> {
        varint::take(&mut self.rest).ok_or(Fault::Overrun)
    }

    /// An integer that seldom takes more than two bytes, such as a type id.
    #[inline(always)]
    pub(super) fn small_varint(&mut self) -> Result<u64, Fault> {
        let [low @ 0x80..=0xff, high @ 0..=0x7f, ref rest @ ..] = *self.rest else {
            return self.varint();
        };
        self.rest = rest;
        Ok(u64::from(low & 0x7f) | u64::from(high) << 7)
    }

    /// The number of things that follow, each of which takes at least a byte.
    #[inline]
    pub fn count(&mut self) -> Result<usize, Fault> {
        let count = usize::try_from(self.varint()?).ok();
        count.filter(|&count| count <= self.rest.len()).ok_or(Fault::Overrun)
    }

    /// A string in any of its encodings.
    pub fn text(&mut self) -> Result<Text<'a>, Fault> {
        Ok(Text::Inline(match self.byte()? {
            StringTag::NULL => return Ok(Text::Null),
            StringTag::EMPTY => Cow::Borrowed(""),
            StringTag::KEY => return self.varint().map(Text::Key),
            StringTag::UTF8 => lossy(self.counted_bytes()?),
            StringTag::UTF16 => {
                let count = self.count()?;
                if let Some(ascii) = self.take_ascii(count) {
                    return Ok(Text::Inline(lossy(ascii)));
                }
                let units = (0..count).map(|_| self.varint().map(|unit| unit as u16));
                Cow::Owned(String::from_utf16_lossy(&units.collect::<Result<Vec<_>, _>>()?))
            }
            StringTag::LATIN1 => match self.counted_bytes()? {
                ascii if ascii.is_ascii() => lossy(ascii),
                latin1 => latin1.iter().copied().map(char::from).collect(),
            },
            _ => return Err(Fault::BadStringTag),
        }))
    }

    /// Steps over what [`Self::text`] would decode.
    #[inline(always)]
    pub fn skip_text(&mut self) -> Result<(), Fault> {
        let tag = self.byte()?;
        if matches!(tag, StringTag::NULL | StringTag::EMPTY) {
            return Ok(());
        }
        let number = self.varint()?;
        let len = usize::try_from(number).unwrap_or(usize::MAX);
        // Not a `match`, whose jump through a table costs more than the rest.
        if tag == StringTag::UTF16 && self.take_ascii(len).is_none() {
            (0..len).try_for_each(|_| self.skip_varint())?;
        } else if tag == StringTag::UTF8 || tag == StringTag::LATIN1 {
            self.take(len)?;
        } else if tag > StringTag::LATIN1 {
            return Err(Fault::BadStringTag);
        }
        Ok(())
    }

    /// Steps over an integer. Branches on its bytes, which the processor guesses, let the next
    /// value begin sooner than a computed length does.
    #[inline(always)]
    pub fn skip_varint(&mut self) -> Result<(), Fault> {
        for _ in 1..varint::MAX_LEN {
            if self.byte()? < 0x80 {
                return Ok(());
            }
        }
        self.byte().map(drop)
    }

    /// The JDK writes strings as UTF-16, of which ASCII takes a byte for each unit.
    #[inline(always)]
    fn take_ascii(&mut self, len: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(len)?;
        if !is_ascii(taken) {
            return None;
        }
        self.rest = rest;
        Some(taken)
    }

    #[inline]
    fn counted_bytes(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.count()?;
        self.take(len)
    }
}

/// Whether all bytes are ASCII. It is faster than `[u8]::is_ascii`, which takes short text a byte at
/// a time.
#[inline(always)]
fn is_ascii(bytes: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> Option<[[u8; N]; 2]> {
        Some([*bytes.first_chunk()?, *bytes.last_chunk()?])
    }
    if bytes.len() > 16 {
        bytes.is_ascii()
    } else if let Some([first, last]) = ends(bytes) {
        (u64::from_ne_bytes(first) | u64::from_ne_bytes(last)) & 0x8080_8080_8080_8080 == 0
    } else if let Some([first, last]) = ends(bytes) {
        (u32::from_ne_bytes(first) | u32::from_ne_bytes(last)) & 0x8080_8080 == 0
    } else {
        bytes.iter().all(u8::is_ascii)
    }
}

/// Decodes UTF-8 with U+FFFD for invalid bytes. The strict check comes first since it is much faster.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

impl fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cursor({} of {})", self.position(), self.end)
    }
}
