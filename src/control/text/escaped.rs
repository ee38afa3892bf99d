//! Keeps users' text from acting on the terminal to which `jcmd` prints a reply.

use std::fmt::{self, Write};

/// Shows control characters, and the marks that turn the direction of text, as escapes.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for c in self.0.chars() {
            if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                write!(text, "{}", c.escape_default())?;
            } else {
                text.push(c);
            }
        }
        f.pad(&text)
    }
}
