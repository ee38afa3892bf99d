//! Chunks on disk: the folder that holds them, writing one, and joining them into a file.

mod chunk;
mod chunk_file;
mod destination;
mod dump;
mod repository;
mod tally;

pub(crate) use chunk::Chunk;
pub(crate) use chunk_file::ChunkFile;
pub(crate) use destination::Destination;
pub(crate) use dump::Snapshot;
pub(crate) use repository::Repository;
pub(crate) use tally::Tally;
