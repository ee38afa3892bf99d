//! A chunk's file in a dead process's repository.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Report, file};
use crate::header::Header;
use crate::read::raw::{self, Metadata, Origin};
use crate::varint;

/// As in the reader.
const MOST_BYTES: usize = 1 << 30;
const MOST_METADATA: u64 = 64 << 20;

#[derive(Debug)]
pub(super) struct ChunkFile {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) len: u64,
}

impl ChunkFile {
    /// Those among these paths, from the earliest, and each once.
    pub(super) fn all(paths: &[PathBuf], report: &mut Report) -> Vec<Self> {
        let paths = paths.iter().filter(|path| path.extension().is_some_and(|end| end == "jfr"));
        let open =
            |path: &PathBuf| Self::open(path).map_err(|cause| report.unread(path, &cause)).ok();
        let mut all: Vec<_> = paths.filter_map(open).collect();
        all.sort_unstable_by_key(|chunk| (chunk.header.start_nanos, Reverse(chunk.len)));
        all.dedup_by(|later, earlier| {
            let is_copy = later.header.start_nanos == earlier.header.start_nanos;
            let remark = || {
                format!(
                    "{} repeats {}, and is left out",
                    later.path.display(),
                    earlier.path.display()
                )
            };
            report.remarks.extend(is_copy.then(remark));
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
        Ok(Self { path: path.to_owned(), header, len })
    }

    pub(super) fn is_finished(&self) -> bool {
        self.header.state == Header::FINISHED
    }

    /// The metadata record that its header points to.
    pub(super) fn metadata(&self) -> Option<Vec<u8>> {
        let (file, offset) = (file::open(&self.path).ok()?, self.header.metadata);
        let size = varint::take(&mut &*file::read_at(&file, offset, varint::MAX_LEN).ok()?)?;
        file::read_at(&file, offset, size.min(MOST_METADATA) as usize).ok()
    }

    /// Puts its bytes in the place of those in `bytes`.
    pub(super) fn read(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.clear();
        file::append_at(&file::open(&self.path)?, 0, MOST_BYTES, bytes)?;
        if bytes.len() < Header::LEN { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}

/// `earlier` saves work if the chunk declares the same types.
pub(super) fn parse(header: Header, bytes: Vec<u8>, earlier: Metadata) -> raw::Chunk {
    raw::Chunk::parse_after(earlier, header, bytes, Origin { path: None, number: 1, offset: 0 })
}
