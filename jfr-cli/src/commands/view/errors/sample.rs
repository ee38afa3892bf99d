//! The one error or panic that is shown for a site: its message, and the top of its stack.

use std::io::{self, Write};

use anyhow::Result;
use jfr_format::read::{Event, Frame};
use unicode_width::UnicodeWidthStr;

use super::super::table::{clipped, cut};
use crate::terminal::Escaped;

pub(super) struct Sample {
    pub(super) message: Option<String>,
    pub(super) frames: Vec<String>,
    has_more_frames: bool,
}

impl Sample {
    pub(super) fn of(event: &Event, stack_depth: usize) -> Result<Self> {
        let message = event.get::<Option<String>>("message")?.map(clipped);
        let stack = event.stack_trace().filter(|_| stack_depth > 0);
        let mut rest = stack.iter().flat_map(|stack| stack.frames()).map(|frame| text(&frame));
        let frames = rest.by_ref().take(stack_depth).map(clipped).collect();
        let has_more_frames =
            rest.next().is_some() || stack.as_ref().is_some_and(|stack| stack.is_truncated());
        Ok(Self { message, frames, has_more_frames })
    }

    /// The bytes that it holds on the heap.
    pub(super) fn size(&self) -> usize {
        self.frames.iter().chain(&self.message).map(|text| size_of::<String>() + text.len()).sum()
    }

    /// Frames are cut to the `width`. The message is not, since no other line has its text.
    pub(super) fn write(
        &self,
        indent: &str,
        width: Option<usize>,
        output: &mut impl Write,
    ) -> io::Result<()> {
        match &self.message {
            Some(message) => writeln!(output, "{indent}\"{}\"", Escaped(message))?,
            None => writeln!(output, "{indent}no message")?,
        }
        for frame in &self.frames {
            let line = format!("{indent}  at {}", Escaped(frame));
            let width = width.filter(|&width| line.width() > width);
            writeln!(output, "{}", width.map(|width| cut(&line, width)).unwrap_or(line))?;
        }
        if self.has_more_frames { writeln!(output, "{indent}  …") } else { Ok(()) }
    }
}

fn text(frame: &Frame<'_>) -> String {
    let (class, method) = (frame.class(), frame.method());
    let dot = if class.is_empty() { "" } else { "." };
    let line = frame.line().map(|line| format!(" line: {line}")).unwrap_or_default();
    format!("{class}{dot}{method}{line}")
}
