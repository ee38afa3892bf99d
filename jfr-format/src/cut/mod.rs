//! Rewrites a chunk of any producer with only some of its events.
//!
//! The new chunk is built from what those events need, so nothing else can slip through: not the
//! constants of other events, old metadata, unknown records, or surplus bytes in a record. Type ids
//! and keys keep their meaning, so it can stand wherever the old chunk could.

mod constants;
mod metadata;

use std::io::{self, Write};

use self::constants::Constants;
use crate::header::Header;
use crate::read::{Chunk, Error, Event};
use crate::varint;

/// A finished chunk that holds a choice of another's events.
#[derive(Debug)]
pub struct Cut {
    /// Its header, which has the times of the old one. They may be changed before it is written.
    pub header: Header,
    /// The first fault in the old chunk. Events that could not be read are left out.
    pub damage: Option<Error>,
    records: Vec<u8>,
}

impl Cut {
    /// Shows `keep` each event in file order, and copies those that it accepts.
    ///
    /// Gives `None` for a chunk that declares no types, since no reader would open the result: a
    /// live one before its first flush, or one whose damage took its metadata.
    pub fn new(chunk: &Chunk, mut keep: impl FnMut(&Event) -> bool) -> Option<Self> {
        let old = chunk.raw();
        if old.metadata().classes().is_empty() {
            return None;
        }
        let header = Header { state: Header::FINISHED, ..*old.header() };
        let mut cut = Self { header, damage: None, records: Vec::new() };
        let mut constants = Constants::new(old);
        for event in chunk.events() {
            match event {
                Ok(event) if keep(&event) => {
                    let fields = event.as_struct();
                    cut.add_event(fields.class().id, constants.reach_from(fields));
                }
                Ok(_) => {}
                Err(error) => cut.damage = Some(error),
            }
        }
        cut.header.checkpoint = cut.add(&constants.into_checkpoint());
        cut.header.metadata = cut.add(&metadata::record(old.metadata(), header.start_ticks));
        cut.header.size = cut.end();
        Some(cut)
    }

    /// Writes the whole chunk.
    pub fn write_to(&self, mut output: impl Write) -> io::Result<()> {
        output.write_all(&self.header.to_bytes())?;
        output.write_all(&self.records)
    }

    fn add_event(&mut self, type_id: u64, fields: &[u8]) {
        let (mut id, mut size) = ([0; varint::MAX_LEN], [0; varint::MAX_LEN]);
        let id_len = varint::put(&mut id, type_id);
        let size_len = varint::put(&mut size, varint::record_size(id_len + fields.len()) as u64);
        for part in [&size[..size_len], &id[..id_len], fields] {
            self.records.extend_from_slice(part);
        }
    }

    /// Adds a whole record, and gives its offset.
    fn add(&mut self, record: &[u8]) -> u64 {
        let offset = self.end();
        self.records.extend_from_slice(record);
        offset
    }

    fn end(&self) -> u64 {
        (Header::LEN + self.records.len()) as u64
    }
}
