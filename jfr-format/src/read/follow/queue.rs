//! Goes from chunk to chunk of a repository, and gives what each flush adds.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::folder::FollowedFolder;
use crate::header::Header;
use crate::raw::{GrowingChunk, Part};
use crate::read::{Error, ErrorKind};

/// How many chunks are held open while they wait, so that deleting them does no harm.
const OPEN_FILES: usize = 64;

#[derive(Debug)]
pub(super) struct ChunkQueue {
    folder: FollowedFolder,
    /// The files of the last listing that need no second look.
    seen: HashSet<PathBuf>,
    /// The chunks that are not done with, by their start. The first is being read.
    queue: BTreeMap<i64, QueuedChunk>,
    last: Option<PreviousChunk>,
    /// Whether nothing will be added to the queue or its chunks.
    is_over: bool,
    /// What the last listing found wrong.
    listing_error: Option<Error>,
}

#[derive(Debug)]
struct QueuedChunk {
    path: PathBuf,
    chunk: Option<GrowingChunk>,
    /// Where the records begin that are wanted.
    from: u64,
}

/// The chunk that was read before the current one.
#[derive(Debug)]
struct PreviousChunk {
    path: PathBuf,
    start: i64,
    /// When the chunk ended. `None` if it was never finished, or the gap after it has been checked.
    end: Option<i64>,
    /// Whether no chunk followed it at first, as when the producer has stopped recording.
    was_newest: bool,
}

impl ChunkQueue {
    /// Begins after all that has been flushed.
    pub(super) fn open(folder: &Path) -> Result<Self, Error> {
        fs::read_dir(folder).map_err(|cause| Error::io(cause).in_file(Some(folder)))?;
        let mut parts = Self {
            folder: FollowedFolder::new(folder),
            seen: HashSet::new(),
            queue: BTreeMap::new(),
            last: None,
            is_over: false,
            listing_error: None,
        };
        parts.scan(|header| if header.metadata == 0 { 0 } else { header.size });
        Ok(parts)
    }

    pub(super) fn rewind(&mut self) {
        for waiting in self.queue.values_mut() {
            waiting.from = 0;
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.is_over && self.queue.is_empty() && self.listing_error.is_none()
    }

    /// The next part or fault, if there is one now.
    pub(super) fn poll(&mut self) -> Option<Result<Part, Error>> {
        // A listing may show a new file and not the one made just before it. The next one does.
        if self.scan(|_| 0) {
            self.scan(|_| 0);
        }
        if let Some(error) = self.listing_error.take() {
            return Some(Err(error));
        }
        let successor = self.folder.successor();
        while let Some((start, mut first)) = self.queue.pop_first() {
            if let Some(gap) = self.gap_before(start, &first) {
                self.queue.insert(start, first);
                return Some(Err(gap));
            }
            let is_abandoned = self.is_over || successor.is_some() || self.has_later_flush();
            let (header, part) = match first.read(is_abandoned) {
                Ok(news) => news,
                Err(error) => {
                    self.leave(start, first, None);
                    return Some(Err(error));
                }
            };
            let finished = header.filter(|header| header.state == Header::FINISHED);
            if finished.is_none() && !is_abandoned {
                self.queue.insert(start, first);
                return part.map(Ok);
            }
            self.leave(start, first, finished);
            if part.is_some() {
                return part.map(Ok);
            }
            self.scan(|_| 0);
        }
        if let Some(folder) = successor.filter(|_| !self.is_over) {
            self.folder.enter(folder);
            self.last = None;
        }
        None
    }

    /// Queues the chunks that are new, each from the offset that `from` gives. Says if there were any.
    fn scan(&mut self, from: fn(&Header) -> u64) -> bool {
        if self.is_over {
            return false;
        }
        let listed = match self.folder.list() {
            Ok(listed) => listed,
            Err(cause) => {
                self.listing_error = Some(Error::io(cause).in_file(Some(&self.folder.given)));
                None
            }
        };
        self.is_over = listed.is_none();
        let before = self.queue.len();
        let seen = std::mem::take(&mut self.seen);
        for path in listed.unwrap_or_default() {
            if seen.contains(&path) || self.add(&path, from) {
                self.seen.insert(path);
            }
        }
        if let Some(last) = &mut self.last {
            last.was_newest |= self.queue.is_empty();
        }
        self.queue.len() > before
    }

    /// Queues the chunk in this file. Returns `false` if it is too early to tell.
    fn add(&mut self, path: &Path, from: fn(&Header) -> u64) -> bool {
        let opened = open(path).and_then(|mut chunk| {
            // A producer may die in an update, which leaves the start as it was.
            let header =
                chunk.header()?.map_or_else(|| chunk.header_unchecked(), |it| Ok(Some(it)));
            Ok((header?, chunk))
        });
        match opened {
            Ok((Some(header), chunk)) if header.start_nanos != 0 => {
                if self.last.as_ref().is_none_or(|last| last.start < header.start_nanos) {
                    let chunk = (self.queue.len() < OPEN_FILES).then_some(chunk);
                    let waiting = QueuedChunk { path: path.to_owned(), chunk, from: from(&header) };
                    self.queue.entry(header.start_nanos).or_insert(waiting);
                }
                true
            }
            Ok(_) => false,
            // The chunk has been deleted. `gap_before` reports the gap that it leaves.
            Err(error) if error.kind() == ErrorKind::Missed => true,
            Err(_) if self.listing_error.is_some() => false,
            Err(error) => {
                self.listing_error = Some(error);
                true
            }
        }
    }

    /// Whether a later chunk has been flushed, so that the current one will not grow any more. A
    /// producer may begin a chunk before it has finished the last, but does not flush it until then.
    fn has_later_flush(&mut self) -> bool {
        let has_flush =
            |header: Header| header.duration_nanos > 0 || header.state == Header::FINISHED;
        let chunks = self.queue.values_mut().filter_map(|waiting| waiting.chunk.as_mut());
        chunks.filter_map(|chunk| chunk.header().ok()?).any(has_flush)
    }

    /// The error for a gap between the previous chunk's end and `start`. Each gap is reported once.
    fn gap_before(&mut self, start: i64, next: &QueuedChunk) -> Option<Error> {
        let last = self.last.as_mut()?;
        let nanos = u64::try_from(start.saturating_sub(last.end.take()?)).ok()?;
        let is_pause = last.was_newest && last.path.exists();
        (nanos > 0 && next.from == 0 && !is_pause).then(|| {
            let message = format!(
                "the {:.3?} before this chunk are missing: their chunks were deleted before they \
                 could be read, or nothing was recorded",
                Duration::from_nanos(nanos)
            );
            Error::new(ErrorKind::Missed, message).in_file(Some(&next.path))
        })
    }

    fn leave(&mut self, start: i64, chunk: QueuedChunk, finished: Option<Header>) {
        if finished.is_some_and(|header| header.flags & Header::FINAL != 0) {
            self.is_over = true;
        }
        let end = finished.map(|header| start.saturating_add(header.duration_nanos));
        self.last = Some(PreviousChunk { path: chunk.path, start, end, was_newest: false });
    }
}

impl QueuedChunk {
    fn read(&mut self, is_abandoned: bool) -> Result<(Option<Header>, Option<Part>), Error> {
        let chunk = match &mut self.chunk {
            Some(chunk) => chunk,
            closed => closed.insert(open(&self.path)?),
        };
        chunk.skip_to(self.from);
        let header = if is_abandoned { chunk.header_unchecked()? } else { chunk.header()? };
        Ok((header, header.map_or(Ok(None), |header| chunk.read(header))?))
    }
}

fn open(path: &Path) -> Result<GrowingChunk, Error> {
    let file = File::open(path);
    let failed = |cause: io::Error| match cause.kind() {
        io::ErrorKind::NotFound => {
            Error::new(ErrorKind::Missed, "the chunk was deleted before it could be read")
        }
        _ => Error::io(cause),
    };
    Ok(GrowingChunk::new(file.map_err(|cause| failed(cause).in_file(Some(path)))?, path))
}
