//! Why a command was not carried out.

use std::fmt;

use jfr_annotations::Invalid;
use jfr_core::{Error, ErrorKind};

/// The class of a [`Failure`], from which a transport picks its status and wording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// An option or a value is wrong.
    Invalid,
    /// The program itself could run the command, but this caller may not.
    Refused,
    /// No recording has that name or id.
    NotFound,
    /// There is nothing to dump.
    NoData,
    /// The command was right, and the recorder or the system failed.
    Other,
}

/// A command that failed. Its message may hold users' text, unescaped.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::new(FailureKind::Invalid, invalid.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match ErrorKind::of(&error) {
            ErrorKind::Invalid => FailureKind::Invalid,
            ErrorKind::NotFound => FailureKind::NotFound,
            ErrorKind::NoData => FailureKind::NoData,
            _ => FailureKind::Other,
        };
        Self::new(kind, error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
