//! A Rust stack frame, in the terms of a format made for Java.

use std::sync::Arc;

/// One frame of a stack trace. Tools show it as `class.method()`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function's path without its last part, or the name of the binary. Never empty.
    pub class: Arc<str>,
    /// The last part of the function's path, or an address. Never empty.
    pub method: Arc<str>,
    /// The line in the source file.
    pub line: Option<u32>,
    /// What kind of code it is.
    pub kind: FrameKind,
}

/// What kind of code a frame is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// A Rust function.
    Rust,
    /// A function that the compiler merged into the next frame.
    Inlined,
    /// Another language's function, or one that has no name.
    Native,
}
