//! Keeps recorded text from acting on a terminal.

use std::fmt;

use anstyle::AnsiColor;
pub(crate) use jfr_annotations::{Escaped, needs_escape};

/// Writes a warning to standard error.
pub(crate) fn warn(message: &dyn fmt::Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    anstream::eprintln!("{style}warning:{style:#} {}", Escaped(&message.to_string()));
}
