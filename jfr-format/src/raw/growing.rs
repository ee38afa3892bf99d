//! Reads the file of one chunk while it is being written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::Origin;
use crate::header::Header;
use crate::read::{Chunk, Error, ErrorKind};

const MAX_SIZE: u64 = 1 << 30;

/// A chunk as of some flush, and the offsets of its records that are new, for `Chunk::events_in`.
pub type Part = (Chunk, Range<usize>);

/// The open file of a chunk, and how far it has been read.
#[derive(Debug)]
pub struct GrowingChunk<R = File> {
    file: R,
    origin: Origin,
    /// The records before this offset have been given, or skipped.
    given: u64,
    /// The chunk as of the last read. Its bytes are not read again.
    known: Option<Chunk>,
}

impl<R: Read + Seek> GrowingChunk<R> {
    /// Begins at the first record of `file`, which errors will call `path`.
    pub fn new(file: R, path: &Path) -> Self {
        let origin = Origin { path: Some(path.into()), number: 1, offset: 0 };
        Self { file, origin, given: Header::LEN as u64, known: None }
    }

    /// Leaves out the records before this offset.
    pub(crate) fn skip_to(&mut self, offset: u64) {
        self.given = self.given.max(offset);
    }

    /// The header, unless it is being rewritten, or has not been written yet.
    pub fn header(&mut self) -> Result<Option<Header>, Error> {
        // A flush changes the state first and last, so two equal readings are of one flush.
        let first = self.header_unchecked()?;
        let second = self.header_unchecked()?;
        Ok(first.filter(|header| first == second && header.state != Header::UPDATING))
    }

    /// The header in whatever state, for a chunk that nobody writes any more.
    pub(crate) fn header_unchecked(&mut self) -> Result<Option<Header>, Error> {
        let file = &mut self.file;
        let mut bytes = [0; Header::LEN];
        match file.rewind().and_then(|()| file.read_exact(&mut bytes)) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            read => read.map_err(|cause| self.origin.locate(Error::io(cause), 0))?,
        }
        match Header::from_bytes(&bytes) {
            Some(header) if matches!(header.version.0, 1 | 2) => Ok(Some(header)),
            _ => Err(self.error(ErrorKind::Unsupported, "this is no chunk of format 1.x or 2.x")),
        }
    }

    /// Reads the records that `header` covers and that have not been given yet, if there are any.
    pub fn read(&mut self, header: Header) -> Result<Option<Part>, Error> {
        let lacks_types = header.metadata == 0 && header.state != Header::FINISHED;
        if header.size <= self.given || lacks_types {
            return Ok(None);
        }
        if header.size > MAX_SIZE {
            let message =
                format!("the chunk claims {} bytes; the limit is {MAX_SIZE}", header.size);
            return Err(self.error(ErrorKind::TooLarge, &message));
        }
        let known = self.known.take().map(Chunk::into_parts);
        let (mut bytes, types) = known.unwrap_or_else(|| (vec![0; Header::LEN], <_>::default()));
        bytes[..Header::LEN].copy_from_slice(&header.to_bytes());
        let file = &mut self.file;
        let len = bytes.len() as u64;
        file.seek(SeekFrom::Start(len))
            .and_then(|_| file.take(header.size - len).read_to_end(&mut bytes))
            .map_err(|cause| self.origin.locate(Error::io(cause), bytes.len()))?;

        let new = self.given as usize..bytes.len();
        let chunk =
            Chunk::from(super::Chunk::parse_after(types, header, bytes, self.origin.clone()));
        self.given = header.size;
        self.known = Some(chunk.clone());
        Ok(Some((chunk, new)))
    }

    fn error(&self, kind: ErrorKind, message: &str) -> Error {
        Error::new(kind, message).in_file(self.origin.path.as_deref())
    }
}
