//! Builds records in a growing buffer, away from the committing thread.

use super::TypeId;
use crate::varint;

/// The first byte of a string, which says how it is encoded.
pub(crate) struct StringTag;

impl StringTag {
    pub(crate) const NULL: u8 = 0;
    pub(crate) const EMPTY: u8 = 1;
    pub(crate) const KEY: u8 = 2;
    pub(crate) const UTF8: u8 = 3;
    pub(crate) const UTF16: u8 = 4;
    pub(crate) const LATIN1: u8 = 5;
}

/// Encoded values: a record without its size, or a part of one.
#[derive(Clone, Debug, Default)]
pub struct Payload(Vec<u8>);

impl Payload {
    /// Begins a record of this type, with the start time that every kind of record has.
    pub fn begin(type_id: TypeId, start: i64) -> Self {
        let mut payload = Self::default();
        payload.varint(type_id.0.into()).long(start);
        payload
    }

    /// Adds a count, a key or an unsigned integer.
    pub fn varint(&mut self, value: u64) -> &mut Self {
        let mut room = [0; varint::MAX_LEN];
        let len = varint::put(&mut room, value);
        self.raw(&room[..len])
    }

    /// Adds a `long`.
    pub fn long(&mut self, value: i64) -> &mut Self {
        self.varint(value.cast_unsigned())
    }

    /// Adds a `boolean`.
    pub fn boolean(&mut self, value: bool) -> &mut Self {
        self.raw(&[value.into()])
    }

    /// Adds a string.
    pub fn string(&mut self, text: &str) -> &mut Self {
        if text.is_empty() {
            return self.raw(&[StringTag::EMPTY]);
        }
        self.raw(&[StringTag::UTF8]).varint(text.len() as u64).raw(text.as_bytes())
    }

    /// Adds a string that is null.
    pub fn null(&mut self) -> &mut Self {
        self.raw(&[StringTag::NULL])
    }

    /// Adds values that are encoded already.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// The bytes that have been added.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The whole record, with its size in front.
    pub fn to_record(&self) -> Vec<u8> {
        let size = varint::record_size(self.0.len());
        let mut record = Self(Vec::with_capacity(size));
        record.varint(size as u64).raw(&self.0);
        record.0
    }
}
