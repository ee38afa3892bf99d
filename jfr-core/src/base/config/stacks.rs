//! The part of the configuration that is about stack traces.

/// The largest [`Options::depth`].
pub const MAX_DEPTH: usize = 2048;
pub(crate) const DEFAULT_DEPTH: usize = 128;

/// How stacks are captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The most frames in a stack, from 1 to [`MAX_DEPTH`]. The default is 128.
    pub depth: usize,
    /// Uses the platform's unwinder even where there is a faster one.
    pub portable: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { depth: DEFAULT_DEPTH, portable: false }
    }
}

/// How much the recorder finds out about the frames of a stack trace.
///
/// Frames are named on a background thread, so this choice does not change what a commit costs.
/// It changes how much of the program's file is read, and the memory that this takes meanwhile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FrameNames {
    /// Function names, with lines and inlined functions where the program has debug info.
    #[default]
    Lines,
    /// Function names alone, from the symbol table.
    Symbols,
    /// No names, and no file is read. A frame is a binary's name and an address in it, which
    /// `addr2line` can look up later.
    Off,
}
