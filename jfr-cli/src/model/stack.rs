//! Stack traces as text.

use std::rc::Rc;

use foldhash::HashMap;
use jfr_format::read::{Event, Frame, StackTrace};

/// Frames and names are constants, so a small file could make a text of any size out of them.
pub(super) const MAX_FRAMES: usize = 4096;
const MAX_NAME: usize = 4096;

const MAX_KEPT: usize = 16 << 20;

/// Each frame from the top, with a name such as `shop::cart::load` or `java.lang.Thread.run`.
pub(super) fn named(stack: StackTrace<'_>) -> impl Iterator<Item = (Frame<'_>, String)> {
    // An inlined frame does not say what language it is in.
    let is_rust = stack.frames().take(MAX_FRAMES).any(|frame| frame.kind() == "Rust");
    stack.frames().map(move |frame| (frame, function(frame, is_rust)))
}

fn function(frame: Frame<'_>, is_rust: bool) -> String {
    let (class, method) = (frame.class(), frame.method());
    let mut name = match (&*class, &*method) {
        ("", "") => "[unknown]".to_owned(),
        ("", _) => method.into_owned(),
        _ if is_rust || class.contains("::") => format!("{class}::{method}"),
        _ => format!("{}.{method}", class.replace('/', ".")),
    };
    if name.len() > MAX_NAME {
        name.truncate(name.floor_char_boundary(MAX_NAME));
        name.push('…');
    }
    name
}

/// The top frames of one chunk's stacks, one a line.
pub(super) struct StackTexts {
    depth: usize,
    kept: HashMap<usize, Rc<str>>,
    bytes: usize,
}

impl StackTexts {
    pub(super) fn new(depth: usize) -> Self {
        Self { depth: depth.min(MAX_FRAMES), kept: HashMap::default(), bytes: 0 }
    }

    pub(super) fn of(&mut self, event: &Event) -> Option<Rc<str>> {
        let stack = event.stack_trace().filter(|_| self.depth > 0)?;
        if self.bytes > MAX_KEPT {
            *self = Self::new(self.depth);
        }
        let text = self.kept.entry(stack.as_struct().offset()).or_insert_with(|| {
            let text = lines(stack, self.depth);
            self.bytes += text.len() + size_of::<(usize, Rc<str>)>();
            text.into()
        });
        Some(Rc::clone(text))
    }
}

fn lines(stack: StackTrace<'_>, depth: usize) -> String {
    let line = |(frame, name): (Frame<'_>, String)| match frame.line() {
        Some(line) => format!("{name}:{line}"),
        None => name,
    };
    let mut frames = named(stack);
    let mut lines: Vec<_> = frames.by_ref().take(depth).map(line).collect();
    if frames.next().is_some() || stack.is_truncated() {
        lines.push("...".to_owned());
    }
    lines.join("\n")
}
