//! The records that follow a chunk's header.

use super::{Cursor, Fault};

/// Where a record lies, and what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// The offset of its first byte.
    pub offset: usize,
    /// Its size, with the bytes that state the size.
    pub size: usize,
    /// [`Self::METADATA`], [`Self::CHECKPOINT`], or the id of an event type.
    pub type_id: u64,
    /// The offset of what follows the type id.
    pub payload: usize,
}

impl Record {
    /// The type id of a record that declares the chunk's types.
    pub const METADATA: u64 = 0;
    /// The type id of a record that holds constants.
    pub const CHECKPOINT: u64 = 1;

    /// The record at this offset, if it lies within the chunk.
    #[inline(always)]
    pub fn at(chunk: &[u8], offset: usize) -> Result<Self, Fault> {
        let mut cursor = Cursor::new(chunk, offset);
        let size = usize::try_from(cursor.varint()?).map_err(|_| Fault::BadSize)?;
        let type_id = cursor.small_varint()?;
        let payload = cursor.position();
        if size < payload - offset || size > chunk.len() - offset {
            return Err(Fault::BadSize);
        }
        Ok(Self { offset, size, type_id, payload })
    }

    /// The offset of the next record.
    #[inline]
    pub fn end(&self) -> usize {
        self.offset + self.size
    }

    /// A cursor over the payload, in the chunk that this record is from.
    #[inline]
    pub fn cursor<'a>(&self, chunk: &'a [u8]) -> Cursor<'a> {
        Cursor::new(chunk.get(..self.end()).unwrap_or_default(), self.payload)
    }
}

/// Steps over a chunk's records, up to its end or to the first that has an impossible size.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    chunk: &'a [u8],
    at: usize,
}

impl<'a> Records<'a> {
    /// Starts with the record at this offset.
    pub fn new(chunk: &'a [u8], at: usize) -> Self {
        Self { chunk, at }
    }

    /// The offset of the next record. If the steps end short of the chunk's end, it is damaged.
    pub fn position(&self) -> usize {
        self.at
    }
}

impl Iterator for Records<'_> {
    type Item = Record;

    #[inline(always)]
    fn next(&mut self) -> Option<Record> {
        let record = Record::at(self.chunk, self.at).ok()?;
        self.at = record.end();
        Some(record)
    }
}
