//! A chunk as it stands in the file: header, classes, records and constant pools.
//!
//! This layer serves tools that print or rewrite files, and may change in any release. Offsets
//! count from the chunk's first byte.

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
