//! Why a file or a field could not be read, and where.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// Says what could not be read, and where.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    /// The chunk's number and the offset in the file.
    position: Option<(u64, u64)>,
    cause: Option<Arc<io::Error>>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input could not be opened or read.
    Io,
    /// The input is not a recording, or has a format that this reader does not know.
    Unsupported,
    /// The input ends in the middle of a chunk.
    Truncated,
    /// The bytes contradict the format.
    Damaged,
    /// A chunk is larger than [`Reader::max_chunk_size`](super::Reader::max_chunk_size), or an
    /// event unfolds to more than [`Event::deserialize`](super::Event::deserialize) takes.
    TooLarge,
    /// Chunks were deleted before a [`Follower`](super::Follower) could read them.
    Missed,
    /// The event or struct has no field of that name.
    NoSuchField,
    /// The field's value does not fit the Rust type that was asked for.
    WrongType,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, path: None, position: None, cause: None }))
    }

    pub(crate) fn io(cause: io::Error) -> Self {
        // Unpacking can report its faults only through `Read`.
        let cause = match cause.downcast::<Self>() {
            Ok(error) => return error,
            Err(cause) => cause,
        };
        let mut error = Self::new(ErrorKind::Io, &cause);
        error.0.cause = Some(Arc::new(cause));
        error
    }

    pub(crate) fn at(mut self, chunk: u64, offset: u64) -> Self {
        self.0.position = Some((chunk, offset));
        self
    }

    pub(crate) fn in_file(mut self, path: Option<&Path>) -> Self {
        self.0.path = path.map(Path::to_owned);
        self
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The chunk that has the fault, counted from 1.
    pub fn chunk(&self) -> Option<u64> {
        self.0.position.map(|(chunk, _)| chunk)
    }

    /// Where the fault is, in bytes from the start of the file or, if that is packed, of its content.
    pub fn offset(&self) -> Option<u64> {
        self.0.position.map(|(_, offset)| offset)
    }

    /// What the system reported, if the kind is [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.cause.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.0.path {
            write!(f, "{}: ", path.display())?;
        }
        if let Some((chunk, offset)) = self.0.position {
            write!(f, "chunk {chunk}, offset {offset}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

// This is what `unwrap` and a failed `main` show, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}
