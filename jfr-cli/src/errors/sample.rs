//! The one error or panic that is shown for a site: its message, and the top of its stack.

use anyhow::Result;
use jfr_format::read::{Event, Frame};

use crate::cell::clipped;

pub(crate) struct Sample {
    pub(crate) message: Option<String>,
    pub(crate) frames: Vec<String>,
    pub(crate) has_more_frames: bool,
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
}

fn text(frame: &Frame<'_>) -> String {
    let (class, method) = (frame.class(), frame.method());
    let dot = if class.is_empty() { "" } else { "." };
    let line = frame.line().map(|line| format!(" line: {line}")).unwrap_or_default();
    format!("{class}{dot}{method}{line}")
}
