//! Serde's error, which gathers the path to its field on the way out.

use std::fmt;

use jfr_annotations::Escaped;
use serde_core::de;

use crate::read::{Error, ErrorKind};

/// More steps than this are left out of a message.
const SHOWN_STEPS: usize = 8;

#[derive(Debug)]
pub(super) struct SerdeError {
    kind: ErrorKind,
    message: String,
    /// `.name` or `[index]`, from the innermost.
    steps: Vec<String>,
}

impl SerdeError {
    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), steps: Vec::new() }
    }

    pub(super) fn in_field(mut self, name: &str) -> Self {
        self.steps.push(format!(".{}", name.escape_debug()));
        self
    }

    pub(super) fn in_element(mut self, index: usize) -> Self {
        self.steps.push(format!("[{index}]"));
        self
    }

    pub(super) fn into_error(self, owner: &str) -> Error {
        let owner = owner.escape_debug();
        let message = self.message;
        let path: String = self.steps.iter().rev().take(SHOWN_STEPS).map(String::as_str).collect();
        let more = if self.steps.len() > SHOWN_STEPS { "…" } else { "" };
        match path.strip_prefix('.') {
            Some(path) => {
                Error::new(self.kind, format!("field `{path}{more}` of {owner}: {message}"))
            }
            None => Error::new(self.kind, format!("{owner}: {message}")),
        }
    }
}

impl de::Error for SerdeError {
    /// Serde quotes recorded text, such as an unknown variant, as it stands.
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(ErrorKind::WrongType, Escaped(&message.to_string()))
    }

    fn invalid_type(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Self {
        Self::custom(match found {
            de::Unexpected::Unit => format!("found null or N/A, expected {wanted}: use an Option"),
            _ => format!("found {found}, expected {wanted}"),
        })
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(ErrorKind::NoSuchField, format!("there is no field `{name}`"))
    }
}

impl fmt::Display for SerdeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SerdeError {}
