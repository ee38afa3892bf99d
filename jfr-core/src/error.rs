//! The one error type of the recorder.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use jfr_annotations::Invalid;

/// Says what failed, and with which value or path.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    cause: Option<Arc<io::Error>>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), cause: None }
    }

    /// `action` completes the sentence "cannot …".
    pub(crate) fn os(action: impl fmt::Display, cause: io::Error) -> Self {
        Self { message: format!("cannot {action}: {cause}"), cause: Some(Arc::new(cause)) }
    }

    pub(crate) fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::os(format_args!("{action} {path:?}"), cause)
    }

    /// Puts `context` in front of the message.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// The operating system's error, if that was the cause. Its text is part of the message.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.cause.as_deref()
    }
}

#[doc(hidden)]
impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(invalid.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
