//! The low-level reader: a chunk as it stands in the file.
//!
//! A [`Chunk`] is a header and a run of [`Record`]s. One record, the [`Metadata`], declares a
//! [`Class`] for every type. [`Checkpoint`] records hold constants such as threads and stack traces,
//! which [`Pools`] finds by class and key. All other records are events. Parsing a chunk decodes no
//! event: a [`Slot`] says where a value lies, and decodes it on demand. Offsets count from the
//! chunk's first byte.
//!
//! [`Source`] splits an input into chunks, and [`GrowingChunk`] reads one that is still being
//! written. The public reader, [`read`](crate::read), is built on them.
//!
//! This module is internal, and may change in any release.

mod chunk;
mod class;
mod clock;
mod cursor;
mod descriptor;
mod element;
mod growing;
mod metadata;
mod pools;
mod record;
mod slot;
mod source;

pub use chunk::{Chunk, Origin};
pub use class::{Annotation, Class, ClassIndex, Encoding, Field, Setting};
pub use clock::Clock;
pub use cursor::{Cursor, Fault, Text};
pub use element::Element;
pub use growing::{GrowingChunk, Part};
pub use metadata::{Metadata, Region};
pub use pools::{Checkpoint, Entry, Pools};
pub use record::{Record, Records};
pub use slot::Slot;
pub use source::Source;

/// How deep structs, the elements of metadata and chains of simple types may nest.
pub const MAX_DEPTH: u32 = 32;
