//! Chunks, on disk or in memory: the folder that holds them, writing one, and keeping the newest.

mod chunk;
mod chunk_file;
mod chunk_writer;
mod folder;
mod repository;
mod sink;
mod stand_in;
mod tally;
mod temp_path;

pub(crate) use chunk::{Chunk, Contents, Finished};
pub(crate) use chunk_writer::ChunkWriter;
pub(crate) use repository::Repository;
pub(crate) use tally::{Tally, TypeTally};
pub(crate) use temp_path::{ExitCleanup, TempPath};
