//! Cuts a stream of bytes into chunks.

use std::fmt;
use std::io::{self, Read};
use std::path::Path;

use super::{Chunk, Metadata, Origin};
use crate::header::Header;
use crate::read::{Error, ErrorKind};
use crate::unpack::Input;

/// The most memory that is reserved because a header claims it. More is taken only as bytes arrive.
const FIRST_ALLOCATION: u64 = 16 << 20;

/// An iterator over the chunks of an input. An error is its last item.
pub struct Source<R: Read> {
    /// The input, or `None` after the last item.
    input: Option<Input<R>>,
    consumed: u64,
    /// Where the next chunk begins.
    next: Origin,
    max_size: u64,
    /// The last chunk's offset and header.
    previous: Option<(u64, Header)>,
    /// The memory and types of an earlier chunk, for the next one to reuse.
    spare: (Vec<u8>, Metadata),
}

impl<R: Read> Source<R> {
    /// Reads from `input`, which errors will call `path`.
    pub fn new(input: R, path: Option<&Path>) -> Self {
        Self::unpacking(Input::new(Vec::new(), input), path)
    }

    pub(crate) fn unpacking(input: Input<R>, path: Option<&Path>) -> Self {
        Self {
            input: Some(input),
            consumed: 0,
            next: Origin { path: path.map(Into::into), number: 1, offset: 0 },
            max_size: 1 << 30,
            previous: None,
            spare: Default::default(),
        }
    }

    /// Goes on with another file, under the same limit and with the same memory.
    pub(crate) fn switch_to(&mut self, input: Input<R>, path: &Path) {
        let spare = std::mem::take(&mut self.spare);
        *self = Self { max_size: self.max_size, spare, ..Self::unpacking(input, Some(path)) };
    }

    /// How many bytes have been taken from the input, counted before any unpacking.
    pub(crate) fn consumed(&self) -> u64 {
        self.consumed
    }

    /// Refuses chunks of more bytes than this.
    pub(crate) fn set_max_size(&mut self, bytes: u64) {
        self.max_size = bytes.min(Chunk::MAX_SIZE);
    }

    /// Uses the memory and the types of a chunk that is done with for the next one.
    pub fn recycle(&mut self, chunk: Chunk) {
        self.spare = chunk.into_parts();
    }

    /// The header in these bytes, or `None` at a proper end of the input.
    fn header(&self, bytes: &[u8]) -> Result<Option<Header>, Error> {
        let first = self.next.number == 1;
        let refuse = |kind, message: &str| Err(self.next.locate(Error::new(kind, message), 0));
        let has_magic = Header::MAGIC.starts_with(&bytes[..bytes.len().min(Header::MAGIC.len())]);
        if first && (bytes.is_empty() || !has_magic) {
            let what = if bytes.is_empty() { "empty" } else { "not a flight recording" };
            let error = Error::new(ErrorKind::Unsupported, format!("the input is {what}"));
            return Err(error.in_file(self.next.path.as_deref()));
        }
        if bytes.is_empty() {
            return Ok(None);
        }
        if !has_magic {
            return refuse(ErrorKind::Damaged, "no chunk begins where the last one ends");
        }
        let Some(header) = bytes.first_chunk().and_then(Header::from_bytes) else {
            let error = Error::new(ErrorKind::Truncated, "the input ends inside a chunk's header");
            return Err(self.next.locate(error, bytes.len()));
        };
        let Header { version: (major, minor), size, state, .. } = header;
        if !matches!(major, 1 | 2) {
            let known = if major == 0 { ", that of Oracle JDK 7 and 8," } else { "" };
            let message = format!("format {major}.{minor}{known} cannot be read: only 1.x and 2.x");
            return refuse(ErrorKind::Unsupported, &message);
        }
        if size < Header::LEN as u64 && state == Header::FINISHED {
            return refuse(ErrorKind::Damaged, &format!("the chunk claims a size of {size} bytes"));
        }
        if size > self.max_size {
            let message = format!("the chunk claims {size} bytes; the limit is {}", self.max_size);
            return refuse(ErrorKind::TooLarge, &message);
        }
        Ok(Some(header))
    }

    /// Drops input until `bytes` hold the whole header of another chunk, and says if one came.
    fn seek_chunk(&mut self, input: &mut Input<R>, bytes: &mut Vec<u8>) -> io::Result<bool> {
        while let Some(skipped) = seek_header(input, bytes)? {
            self.next.offset += skipped;
            let Some(found) = bytes.first_chunk().and_then(Header::from_bytes) else { break };
            // A JVM ends each flush with a checkpoint that holds a copy of the chunk's header.
            let is_copy = self.previous.is_some_and(|(offset, last)| {
                found.start_nanos == last.start_nanos
                    && (found.checkpoint..found.size).contains(&(self.next.offset - offset))
            });
            if !is_copy {
                return Ok(true);
            }
            bytes.clear();
            self.next.offset += Header::LEN as u64;
            fill(input, bytes, Header::LEN as u64)?;
        }
        Ok(false)
    }

    fn read_chunk(&mut self, mut input: Input<R>) -> Result<Option<Chunk>, Error> {
        let (mut bytes, earlier) = std::mem::take(&mut self.spare);
        bytes.clear();
        input = input.detect_packing().map_err(|error| error.in_file(self.next.path.as_deref()))?;
        if let Err(cause) = fill(&mut input, &mut bytes, Header::LEN as u64) {
            return Err(self.next.locate(Error::io(cause), bytes.len()));
        }
        let mut header = self.header(&bytes);
        let mut gap = None;
        if self.next.number > 1 && !bytes.starts_with(&Header::MAGIC) {
            // What follows a live chunk is a flush that its producer has not finished.
            let is_live = self.previous.is_some_and(|(_, last)| last.state != Header::FINISHED);
            gap = header.err().filter(|_| !is_live);
            match self.seek_chunk(&mut input, &mut bytes) {
                Ok(true) => {}
                Ok(false) => return gap.map_or(Ok(None), Err),
                Err(cause) => return Err(self.next.locate(Error::io(cause), 0)),
            }
            header = self.header(&bytes);
        }
        let Some(header) = header? else { return Ok(None) };
        let filled = fill(&mut input, &mut bytes, header.size);
        let len = bytes.len();
        self.consumed = input.consumed();

        let mut chunk = Chunk::parse_after(earlier, header, bytes, self.next.clone());
        match filled {
            Err(cause) => chunk.damage = Some(self.next.locate(Error::io(cause), len)),
            Ok(()) if (len as u64) < header.size => {}
            Ok(()) => self.input = Some(input),
        }
        chunk.damage = gap.or(chunk.damage.take());
        self.previous = Some((self.next.offset, header));
        self.next.number += 1;
        self.next.offset += len as u64;
        Ok(Some(chunk))
    }
}

impl<R: Read> Iterator for Source<R> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let input = self.input.take()?;
        self.read_chunk(input).transpose()
    }
}

impl<R: Read> fmt::Debug for Source<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("next", &self.next).finish_non_exhaustive()
    }
}

/// Reads until there are `size` bytes, or no more.
fn fill(input: &mut Input<impl Read>, bytes: &mut Vec<u8>, size: u64) -> io::Result<()> {
    loop {
        let len = bytes.len() as u64;
        let step = size.saturating_sub(len).min(len.max(FIRST_ALLOCATION));
        bytes.try_reserve_exact(step as usize)?;
        if step == 0 || input.append(step, bytes)? < step {
            return Ok(());
        }
    }
}

/// Drops input until `bytes` hold the header of a chunk, and says how much, unless none comes.
fn seek_header(input: &mut Input<impl Read>, bytes: &mut Vec<u8>) -> io::Result<Option<u64>> {
    let begins_chunk =
        |bytes: &[u8]| matches!(bytes.strip_prefix(&Header::MAGIC), Some([0, 1 | 2, 0, _]));
    const SIGNATURE: usize = Header::MAGIC.len() + 4;
    let mut skipped = 0;
    while bytes.len() >= SIGNATURE {
        let found = bytes.windows(SIGNATURE).position(begins_chunk);
        let dropped = found.unwrap_or(bytes.len() + 1 - SIGNATURE);
        bytes.drain(..dropped);
        skipped += dropped as u64;
        // Never more than a header is read, so nothing has to be put back.
        fill(input, bytes, Header::LEN as u64)?;
        if found.is_some() {
            return Ok(Some(skipped));
        }
    }
    Ok(None)
}
