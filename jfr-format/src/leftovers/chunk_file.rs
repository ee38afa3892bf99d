//! A chunk in a dead process's repository: a file of its own, or a part of the partial recording.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{PARTIAL_RECORDING_FILE, Report, file};
use crate::header::Header;
use crate::raw::{self, Metadata, Origin};
use crate::varint;

/// The largest chunk that the reader accepts.
const MOST_BYTES: usize = 1 << 30;
const MOST_METADATA: u64 = 64 << 20;

#[derive(Debug)]
pub(super) struct LeftoverChunk {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) len: u64,
    /// Where the chunk begins, if its file is a recording of several chunks.
    pub(super) offset: Option<u64>,
}

impl LeftoverChunk {
    /// The chunks in these files, oldest first, and each once.
    pub(super) fn all(paths: &[PathBuf], report: &mut Report) -> Vec<Self> {
        let mut files = Self::in_own_files(paths, report);
        let partial_recording = paths.iter().find(|path| path.ends_with(PARTIAL_RECORDING_FILE));
        let Some((path, last)) = partial_recording.zip(files.last()) else { return files };
        let mut all = Self::in_recording(path).unwrap_or_else(|cause| {
            report.unread(path, &cause);
            Vec::new()
        });
        // A chunk's file is removed once its copy is on the disk, and the last file stays until all
        // is done. So a copy counts only if its file is gone, and a later file is still there.
        let is_unconfirmed = |copy: &Self| {
            let start = copy.header.start_nanos;
            start >= last.header.start_nanos
                || files.iter().any(|file| file.header.start_nanos == start)
        };
        while all.last().is_some_and(is_unconfirmed) {
            all.pop();
        }
        if let Some(moved) = all.last() {
            files.retain(|file| file.header.start_nanos > moved.header.start_nanos);
        }
        all.append(&mut files);
        all
    }

    /// The chunks of a recording, up to the first that is not whole.
    pub(super) fn in_recording(path: &Path) -> io::Result<Vec<Self>> {
        let file = file::open(path)?;
        let file_len = file.metadata()?.len();
        let mut all = Vec::new();
        let mut offset = 0;
        loop {
            let bytes = file::read_at(&file, offset, Header::LEN)?;
            let sizes = Header::LEN as u64..=file_len.saturating_sub(offset);
            let header = bytes.first_chunk().and_then(Header::from_bytes);
            let Some(header) = header.filter(|it| sizes.contains(&it.size)) else { return Ok(all) };
            all.push(Self {
                path: path.to_owned(),
                header,
                len: header.size,
                offset: Some(offset),
            });
            offset += header.size;
        }
    }

    fn in_own_files(paths: &[PathBuf], report: &mut Report) -> Vec<Self> {
        let paths = paths.iter().filter(|path| path.extension().is_some_and(|end| end == "jfr"));
        let mut all = Vec::new();
        for path in paths {
            match Self::open(path) {
                Ok(chunk) => all.push(chunk),
                Err(cause) => report.unread(path, &cause),
            }
        }
        all.sort_unstable_by_key(|chunk| (chunk.header.start_nanos, Reverse(chunk.len)));
        all.dedup_by(|later, earlier| {
            let is_copy = later.header.start_nanos == earlier.header.start_nanos;
            if is_copy {
                report.remarks.push(format!(
                    "{} repeats {}, and is left out",
                    later.path.display(),
                    earlier.path.display()
                ));
            }
            is_copy
        });
        all
    }

    fn open(path: &Path) -> io::Result<Self> {
        let invalid = |message| io::Error::new(ErrorKind::InvalidData, message);
        let file = file::open(path)?;
        let header =
            file::read_at(&file, 0, Header::LEN)?.first_chunk().and_then(Header::from_bytes);
        let header = header.ok_or_else(|| invalid("it does not begin with a chunk's header"))?;
        if header.version != Header::VERSION {
            return Err(invalid("it is a chunk of another version"));
        }
        let len = file.metadata()?.len();
        // Such as an earlier recovery's result, which would repeat all events.
        let next = file::read_at(&file, header.size.min(len), Header::MAGIC.len())?;
        if header.state == Header::FINISHED && next == Header::MAGIC {
            return Err(invalid(
                "it is a recording of several chunks, and no part of the repository",
            ));
        }
        Ok(Self { path: path.to_owned(), header, len, offset: None })
    }

    pub(super) fn is_finished(&self) -> bool {
        self.header.state == Header::FINISHED
    }

    /// The metadata record that its header points to.
    pub(super) fn metadata(&self) -> Option<Vec<u8>> {
        let file = file::open(&self.path).ok()?;
        let offset = self.header.metadata.checked_add(self.offset.unwrap_or(0))?;
        let size = varint::take(&mut &*file::read_at(&file, offset, varint::MAX_LEN).ok()?)?;
        file::read_at(&file, offset, size.min(MOST_METADATA) as usize).ok()
    }

    /// Replaces the contents of `bytes` with the chunk.
    pub(super) fn read(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.clear();
        let len = self.len.min(MOST_BYTES as u64) as usize;
        file::append_at(&file::open(&self.path)?, self.offset.unwrap_or(0), len, bytes)?;
        if bytes.len() < Header::LEN { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}

/// `earlier` saves work if the chunk declares the same types.
pub(super) fn parse(header: Header, bytes: Vec<u8>, earlier: Metadata) -> raw::Chunk {
    raw::Chunk::parse_after(earlier, header, bytes, Origin { path: None, number: 1, offset: 0 })
}
