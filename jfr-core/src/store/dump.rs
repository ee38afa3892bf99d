//! Joins chunks into one recording, on the thread that asked for it.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use jfr_format::header::Header;

use super::{Chunk, Destination};
use crate::{Error, clock};

/// The chunks of a recording at one moment, oldest first. None of them takes any more events.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) chunks: Vec<Arc<Chunk>>,
    pub(crate) max_size: u64,
}

impl Snapshot {
    /// Waits until the chunks have their stack frames' names, and writes them.
    ///
    /// If a chunk's file is gone, the others are still written, and the inner result says so.
    pub(crate) fn write(&self, destination: &Destination) -> Result<Result<(), Error>, Error> {
        let chunks = self.newest_that_fit();
        let mut missing = Ok(());
        destination.write(|out| {
            let mut metadata = chunks.last().map(|last| &last.finished.wait().metadata);
            for chunk in chunks {
                match File::open(&chunk.path) {
                    Ok(file) => copy(chunk, file, metadata.take(), out)?,
                    Err(cause) => missing = Err(Error::file("read the chunk", &chunk.path, cause)),
                }
            }
            match (&missing, metadata) {
                (Err(error), Some(_)) => Err(io::Error::new(ErrorKind::NotFound, error.clone())),
                _ => Ok(()),
            }
        })?;
        Ok(missing)
    }

    /// Waits until every chunk is finished, and returns the first failure in writing one.
    pub(crate) fn wait(&self) -> Option<Error> {
        self.chunks
            .iter()
            .fold(None, |first, chunk| first.or(chunk.finished.wait().failure.clone()))
    }

    /// Always at least the newest.
    fn newest_that_fit(&self) -> &[Arc<Chunk>] {
        let mut size = 0;
        let too_old = self.chunks.iter().rposition(|chunk| {
            let finished = chunk.finished.wait();
            if size == 0 {
                size = finished.metadata.len() as u64;
            }
            size += finished.header.size;
            size > self.max_size
        });
        &self.chunks[too_old.map_or(0, |index| (index + 1).min(self.chunks.len() - 1))..]
    }
}

/// `jfr view` knows only the types of a file's first chunk, so that one gets the newest metadata.
fn copy(
    chunk: &Chunk,
    mut file: File,
    metadata: Option<&Arc<[u8]>>,
    out: &mut File,
) -> io::Result<()> {
    let finished = chunk.finished.wait();
    let added = metadata.filter(|newest| !Arc::ptr_eq(newest, &finished.metadata));
    // The JDK reads a whole file at the rate in its first header.
    let mut header = Header { ticks_per_second: clock::ticks_per_second(), ..finished.header };
    if let Some(added) = added {
        header.metadata = header.size;
        header.size += added.len() as u64;
    }
    out.write_all(&header.to_bytes())?;
    let records = finished.header.size - Header::LEN as u64;
    file.seek(SeekFrom::Start(Header::LEN as u64))?;
    if io::copy(&mut file.take(records), out)? < records {
        let message = format!("the chunk {:?} has been cut short", chunk.path);
        return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
    }
    out.write_all(added.map_or(&[], |added| added))
}
