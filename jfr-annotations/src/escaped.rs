//! Keeps users' text from acting on the terminal that it is printed to.

use std::fmt::{self, Write};

/// Displays text with its control characters and bidirectional marks as escapes, such as `\u{1b}`.
#[derive(Debug)]
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.contains(needs_escape) {
            return f.pad(self.0);
        }
        let mut text = String::new();
        for c in self.0.chars() {
            if needs_escape(c) { write!(text, "{}", c.escape_default())? } else { text.push(c) }
        }
        f.pad(&text)
    }
}

/// Whether a terminal would act on this character.
pub fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_terminal_would_obey_is_escaped() {
        let text = "a\u{1b}[2J\n\u{9b}\u{202e}é\\\"";
        assert_eq!(Escaped(text).to_string(), r#"a\u{1b}[2J\n\u{9b}\u{202e}é\""#);
    }
}
