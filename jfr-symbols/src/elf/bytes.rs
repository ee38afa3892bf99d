//! A range of a [`CachedSection`], in the form that `gimli` parses.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use gimli::{Error, NativeEndian, Reader, ReaderOffsetId, Result};

use super::section::CachedSection;
use super::zeroed;

/// The bytes of a section from `start` to `end`. They are read only when they are needed.
#[derive(Clone, Default)]
pub(super) struct SectionReader {
    /// `None` stands for a section that the file lacks.
    section: Option<Rc<CachedSection>>,
    start: usize,
    end: usize,
}

impl SectionReader {
    pub(super) fn of(section: CachedSection) -> Self {
        Self { start: 0, end: section.size(), section: Some(Rc::new(section)) }
    }

    #[inline]
    fn with_bytes<T>(&self, offset: usize, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let result = self.section.as_ref().and_then(|section| section.with_bytes(offset, read));
        result.ok_or(Error::Io)
    }

    #[inline]
    fn require(&self, length: usize) -> Result<()> {
        if length > self.len() {
            return Err(Error::UnexpectedEof(self.offset_id()));
        }
        Ok(())
    }
}

impl Reader for SectionReader {
    type Endian = NativeEndian;
    type Offset = usize;

    fn endian(&self) -> NativeEndian {
        NativeEndian::default()
    }

    #[inline]
    fn len(&self) -> usize {
        self.end - self.start
    }

    fn empty(&mut self) {
        self.start = self.end;
    }

    fn truncate(&mut self, length: usize) -> Result<()> {
        self.require(length)?;
        self.end = self.start + length;
        Ok(())
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start as u64)
    }

    /// Only `gimli`'s error messages need this, and they are never shown.
    fn lookup_offset_id(&self, _: ReaderOffsetId) -> Option<usize> {
        None
    }

    fn find(&self, wanted: u8) -> Result<usize> {
        let mut offset = self.start;
        while offset < self.end {
            let (found, searched) = self.with_bytes(offset, |bytes| {
                let bytes = &bytes[..bytes.len().min(self.end - offset)];
                (bytes.iter().position(|&byte| byte == wanted), bytes.len())
            })?;
            if let Some(index) = found {
                return Ok(offset + index - self.start);
            }
            offset += searched;
        }
        Err(Error::UnexpectedEof(self.offset_id()))
    }

    #[inline]
    fn skip(&mut self, length: usize) -> Result<()> {
        self.require(length)?;
        self.start += length;
        Ok(())
    }

    fn split(&mut self, length: usize) -> Result<Self> {
        let mut front = self.clone();
        front.truncate(length)?;
        self.start += length;
        Ok(front)
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = zeroed(self.len()).ok_or(Error::Io)?;
        self.clone().read_slice(&mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        String::from_utf8(self.to_slice()?.into_owned()).map(Cow::Owned).map_err(|_| Error::BadUtf8)
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Ok(Cow::Owned(String::from_utf8_lossy(&self.to_slice()?).into_owned()))
    }

    #[inline]
    fn read_slice(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        self.require(buffer.len())?;
        while !buffer.is_empty() {
            let copied = self.with_bytes(self.start, |bytes| {
                let length = bytes.len().min(buffer.len());
                buffer[..length].copy_from_slice(&bytes[..length]);
                length
            })?;
            self.start += copied;
            buffer = &mut buffer[copied..];
        }
        Ok(())
    }

    /// Most of DWARF is read a byte at a time, so this avoids the loop of `read_slice`.
    #[inline]
    fn read_u8(&mut self) -> Result<u8> {
        self.require(1)?;
        let byte = self.with_bytes(self.start, |bytes| bytes[0])?;
        self.start += 1;
        Ok(byte)
    }
}

impl fmt::Debug for SectionReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SectionReader({}..{})", self.start, self.end)
    }
}
