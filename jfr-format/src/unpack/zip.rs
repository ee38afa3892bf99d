//! Reads the recordings in a zip archive one after the other, and steps over its other files.
//!
//! It goes by the header in front of each file, so it works on a pipe and on an archive that is
//! cut short. The `zip` crate cannot do that where a file's sizes follow its data, as they do in the
//! deflated files that Java writes.

use std::io::ErrorKind::{InvalidData, UnexpectedEof, Unsupported};
use std::io::{self, BufRead, Read};

use flate2::{Crc, Decompress, FlushDecompress, Status};

use crate::header::Header;

const FILE: [u8; 4] = *b"PK\x03\x04";
const DIRECTORY: [u8; 4] = *b"PK\x01\x02";
const END: [u8; 4] = *b"PK\x05\x06";
const DESCRIPTOR: [u8; 4] = *b"PK\x07\x08";

const ENCRYPTED: u16 = 1;
const HAS_DESCRIPTOR: u16 = 8;
const STORED: u16 = 0;
const DEFLATED: u16 = 8;

pub(super) struct Archive<R> {
    input: R,
    /// The recording that is being read, and those of its magic bytes that the caller has yet to get.
    current: Option<(ZipEntry, &'static [u8])>,
    has_recording: bool,
    is_done: bool,
}

impl<R: BufRead> Archive<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, current: None, has_recording: false, is_done: false }
    }

    pub(super) fn input(&self) -> &R {
        &self.input
    }

    /// Reads into a buffer that is not empty.
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.is_done {
            let count = match &mut self.current {
                Some((entry, [])) => entry.read(&mut self.input, buffer)?,
                Some((_, magic)) => magic.read(buffer)?,
                None => 0,
            };
            if count > 0 {
                return Ok(count);
            }
            self.current = self.next_recording()?.map(|entry| (entry, &Header::MAGIC[..]));
            self.is_done = self.current.is_none();
            self.has_recording |= !self.is_done;
        }
        if self.has_recording { Ok(0) } else { Err(refusal("holds no flight recording")) }
    }

    /// Finds the next file that begins with a chunk's magic bytes, and reads past them.
    fn next_recording(&mut self) -> io::Result<Option<ZipEntry>> {
        while self.seek_file()? {
            let mut entry = ZipEntry::begin(&mut self.input)?;
            let mut content = EntryReader(&mut entry, &mut self.input);
            let mut first = Vec::new();
            (&mut content).take(Header::MAGIC.len() as u64).read_to_end(&mut first)?;
            if first == Header::MAGIC {
                return Ok(Some(entry));
            }
            io::copy(&mut content, &mut io::sink())?;
        }
        Ok(None)
    }

    /// Steps over the rest of a descriptor, which has several forms, and says if a file follows.
    fn seek_file(&mut self) -> io::Result<bool> {
        const LONGEST_REST: usize = 16;
        let mut window = array(&mut self.input)?;
        for _ in 0..=LONGEST_REST {
            match window {
                FILE => return Ok(true),
                DIRECTORY | END => return Ok(false),
                [_, a, b, c] => window = [a, b, c, array::<1>(&mut self.input)?[0]],
            }
        }
        Err(io::Error::new(InvalidData, "no file begins where the last one ends"))
    }
}

/// One file in the archive.
struct ZipEntry {
    body: EntryData,
    /// `None` if the checksum follows the data.
    expected: Option<u32>,
    actual: Crc,
}

enum EntryData {
    Stored {
        left: u64,
    },
    Deflated(Decompress),
    /// All data has been read, and the checksum is still to be compared.
    Ended,
    Checked,
}

impl ZipEntry {
    /// Reads the header that follows the signature.
    fn begin(input: &mut impl BufRead) -> io::Result<Self> {
        let header: [u8; 26] = array(input)?;
        let half = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
        let word = |at: usize| u32::from(half(at)) | u32::from(half(at + 2)) << 16;
        let flags = half(2);
        let method = half(4);
        let checksum = word(10);
        let size = word(18);
        let name_len = usize::from(half(22));
        let extra_len = usize::from(half(24));
        let mut rest = vec![0; name_len + extra_len];
        input.read_exact(&mut rest)?;
        let (name, extra) = rest.split_at(name_len);

        let size = if size == u32::MAX { zip64_size(extra).unwrap_or(0) } else { size.into() };
        let has_descriptor = flags & HAS_DESCRIPTOR != 0;
        let body = match method {
            _ if flags & ENCRYPTED != 0 => return Err(refusal("is encrypted")),
            DEFLATED => EntryData::Deflated(Decompress::new(false)),
            STORED if has_descriptor && size == 0 && !name.ends_with(b"/") => {
                return Err(refusal("stores a file without its size: unpack it first"));
            }
            STORED => EntryData::Stored { left: size },
            _ => return Err(refusal("uses another method than deflate: unpack it first")),
        };
        Ok(Self { body, expected: (!has_descriptor).then_some(checksum), actual: Crc::new() })
    }

    fn read(&mut self, input: &mut impl BufRead, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match &mut self.body {
                EntryData::Checked => return Ok(0),
                EntryData::Ended | EntryData::Stored { left: 0 } => {
                    return self.check(input).map(|()| 0);
                }
                EntryData::Stored { left } => {
                    let count = input.take(*left).read(buffer)?;
                    *left -= count as u64;
                    if count == 0 {
                        return Err(UnexpectedEof.into());
                    }
                    count
                }
                EntryData::Deflated(state) => {
                    let read_before = state.total_in();
                    let written_before = state.total_out();
                    let status = state.decompress(input.fill_buf()?, buffer, FlushDecompress::None);
                    let status = status.map_err(|cause| io::Error::new(InvalidData, cause))?;
                    let read = state.total_in() - read_before;
                    let written = state.total_out() - written_before;
                    input.consume(read as usize);
                    if status == Status::StreamEnd {
                        self.body = EntryData::Ended;
                    } else if read == 0 && written == 0 {
                        return Err(UnexpectedEof.into());
                    }
                    written as usize
                }
            };
            if count > 0 {
                self.actual.update(&buffer[..count]);
                return Ok(count);
            }
        }
    }

    fn check(&mut self, input: &mut impl Read) -> io::Result<()> {
        self.body = EntryData::Checked;
        let expected = match self.expected {
            Some(checksum) => checksum,
            None => u32::from_le_bytes(match array(input)? {
                DESCRIPTOR => array(input)?,
                checksum => checksum,
            }),
        };
        if expected == self.actual.sum() {
            return Ok(());
        }
        Err(io::Error::new(InvalidData, "a file does not match its checksum"))
    }
}

struct EntryReader<'a, R>(&'a mut ZipEntry, &'a mut R);

impl<R: BufRead> Read for EntryReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() { Ok(0) } else { self.0.read(self.1, buffer) }
    }
}

/// The size that the Zip64 entry among a header's extra fields gives.
fn zip64_size(mut extra: &[u8]) -> Option<u64> {
    loop {
        let (&[id_low, id_high, low, high], rest) = extra.split_first_chunk()?;
        if [id_low, id_high] == [1, 0] {
            return rest.first_chunk().copied().map(u64::from_le_bytes);
        }
        extra = rest.get(usize::from(u16::from_le_bytes([low, high]))..)?;
    }
}

fn array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn refusal(reason: &str) -> io::Error {
    io::Error::new(Unsupported, format!("the zip archive {reason}"))
}
