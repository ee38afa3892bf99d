//! The chunks of one input, or of the files of a repository one after the other.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::time::Duration;
use std::{thread, vec};

use super::Error;
use super::repository::{self, RepositoryFile};
use crate::header::Header;
use crate::raw::{Chunk, Source};
use crate::unpack::Input;

/// An iterator over chunks. An error is its last item.
pub(super) struct InputFiles<R: Read> {
    /// `None` until a repository's first file is opened.
    current: Option<Source<R>>,
    waiting: vec::IntoIter<RepositoryFile>,
    open: fn(&Path) -> io::Result<Input<R>>,
    max_size: Option<u64>,
    /// The first fault that ended a file, kept until the others have been read.
    fault: Option<Error>,
    /// The size of the files before the current one.
    before: u64,
    /// The size of the files up to and including the current one.
    begun: u64,
    /// The size of all files, if that is known.
    total: Option<u64>,
}

impl InputFiles<File> {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::io(cause).in_file(Some(path));
        let found = fs::metadata(path).map_err(failed)?;
        if found.is_dir() {
            let files = repository::chunk_files(path)?;
            let total = Some(files.iter().map(|file| file.size).sum());
            return Ok(Self { waiting: files.into_iter(), open, total, ..Self::new(None) });
        }
        let source = Source::unpacking(open(path).map_err(failed)?, Some(path));
        Ok(Self { total: found.is_file().then_some(found.len()), ..Self::new(Some(source)) })
    }
}

impl<R: Read> InputFiles<R> {
    pub(super) fn from_input(input: R) -> Self {
        Self::new(Some(Source::new(input, None)))
    }

    fn new(current: Option<Source<R>>) -> Self {
        Self {
            current,
            waiting: Vec::new().into_iter(),
            open: |_| Err(io::ErrorKind::Unsupported.into()),
            max_size: None,
            fault: None,
            before: 0,
            begun: 0,
            total: None,
        }
    }

    pub(super) fn set_max_size(&mut self, bytes: u64) {
        self.max_size = Some(bytes);
    }

    pub(super) fn recycle(&mut self, chunk: Chunk) {
        if let Some(source) = &mut self.current {
            source.recycle(chunk);
        }
    }

    /// How many bytes have been read, and how many there are if that is known.
    pub(super) fn progress(&self) -> (u64, Option<u64>) {
        (self.before + self.current.as_ref().map_or(0, Source::consumed), self.total)
    }

    fn begin(&mut self, RepositoryFile { path, size, .. }: RepositoryFile) {
        self.before = self.begun;
        self.begun += size;
        match ((self.open)(&path), &mut self.current) {
            (Ok(input), Some(source)) => source.switch_to(input, &path),
            (Ok(input), None) => self.current = Some(Source::unpacking(input, Some(&path))),
            // The producer has deleted the chunk since the folder was listed.
            (Err(cause), _) if cause.kind() == io::ErrorKind::NotFound => {}
            (Err(cause), _) => {
                self.fault.get_or_insert(Error::io(cause).in_file(Some(&path)));
            }
        }
    }
}

impl<R: Read> Iterator for InputFiles<R> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(source) = &mut self.current {
                if let Some(bytes) = self.max_size {
                    source.set_max_size(bytes);
                }
                match source.next() {
                    Some(Ok(chunk)) => return Some(Ok(chunk)),
                    Some(Err(error)) => {
                        self.fault.get_or_insert(error);
                    }
                    None => {}
                }
            }
            let Some(file) = self.waiting.next() else { return self.fault.take().map(Err) };
            self.begin(file);
        }
    }
}

/// Opens a file whose first header may be rewritten at any moment. It reads the header until two
/// readings agree.
fn open(path: &Path) -> io::Result<Input<File>> {
    /// A producer that was killed in the middle of a flush never finishes it.
    const ATTEMPTS: usize = 50;
    let mut file = File::open(path)?;
    let mut first = Vec::new();
    if !file.metadata()?.is_file() {
        return Ok(Input::new(first, file));
    }
    for _ in 0..ATTEMPTS {
        let earlier = std::mem::take(&mut first);
        file.rewind()?;
        (&file).take(Header::LEN as u64).read_to_end(&mut first)?;
        match first.first_chunk().and_then(Header::from_bytes) {
            Some(header) if header.state == Header::UPDATING => {
                thread::sleep(Duration::from_millis(1));
            }
            Some(_) if first != earlier => {}
            _ => break,
        }
    }
    Ok(Input::new(first, file))
}
