//! The one error type of the recorder.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use jfr_annotations::Invalid;

/// Says what failed, and with which value or path.
#[derive(Clone)]
pub struct Error {
    message: String,
    cause: Option<Arc<io::Error>>,
    kind: ErrorKind,
}

/// What a caller within the project may have to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An option or a value is wrong.
    Invalid,
    /// There is no such recording.
    NotFound,
    /// A dump would be empty.
    NoData,
    /// The repository cannot be written.
    Repository,
    /// The file of a recording or a dump cannot be written.
    Destination,
    /// Anything else.
    Other,
}

impl ErrorKind {
    /// The kind of an error. This is not a method of [`Error`], since users would see it there.
    pub fn of(error: &Error) -> Self {
        error.kind
    }
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), cause: None, kind: ErrorKind::Other }
    }

    /// An error of the operating system. `action` completes the sentence "cannot …".
    pub(crate) fn os(action: impl fmt::Display, cause: io::Error) -> Self {
        let plain = Self::new(format!("cannot {action}: {cause}"));
        Self { cause: Some(Arc::new(cause)), ..plain }
    }

    pub(crate) fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::os(format_args!("{action} {path:?}"), cause)
    }

    /// Turns the failure to remove one of our files or folders into an error. One that is already gone
    /// counts as removed.
    pub(crate) fn of_removal(path: &Path, removed: io::Result<()>) -> Result<(), Self> {
        match removed {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                let action =
                    format_args!("remove {path:?}, since the process has given up its privileges");
                Err(Self::os(action, cause))
            }
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Self::file("remove", path, cause))
            }
            _ => Ok(()),
        }
    }

    /// Puts `context` in front of the message.
    #[must_use]
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Adds what an error on a background thread means for a recording.
    pub(crate) fn for_recording(self) -> Self {
        self.within("the recording may lack some events")
    }

    /// Whether a dump failed only because there is no data in the time that it asked for.
    #[must_use]
    pub fn is_no_data(&self) -> bool {
        self.kind == ErrorKind::NoData
    }

    /// The operating system's error, if that was the cause. Its text is part of the message.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.cause.as_deref()
    }
}

// Users see every public method of `Error`, so what only the crate `jfr` needs is a free function.

/// The error "cannot `action`: `cause`".
pub fn os_error(action: impl fmt::Display, cause: io::Error) -> Error {
    Error::os(action, cause)
}

/// Puts `context` in front of the error's message.
pub fn with_context(error: Error, context: impl fmt::Display) -> Error {
    error.within(context)
}

/// Removes a file that this process has made. If it stays, the error names the cause.
pub fn remove_own_file(path: &Path) -> Result<(), Error> {
    Error::of_removal(path, std::fs::remove_file(path))
}

#[doc(hidden)]
impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(invalid.to_string()).of_kind(ErrorKind::Invalid)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// This is what `unwrap` and a failed `main` show, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_main_shows_the_message_alone() {
        let error = Error::os("write it", io::Error::other("no room"));
        assert_eq!(format!("{error:?}"), "cannot write it: no room");
    }
}
