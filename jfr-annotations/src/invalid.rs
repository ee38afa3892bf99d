//! The error of every parser in this crate.

use std::fmt;

/// Text that could not be parsed. The message quotes it, and says what to write instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid(String);

impl Invalid {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// Says that `text` is not a valid `what`, followed by `advice`.
    pub fn value(text: &str, what: &str, advice: impl fmt::Display) -> Self {
        Self(format!("{text:?} is not a valid {what}: {advice}"))
    }

    /// Names the option or setting whose value was wrong.
    #[must_use]
    pub fn within(self, place: &str) -> Self {
        Self(format!("in `{}`: {}", place.escape_debug(), self.0))
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Invalid {}
