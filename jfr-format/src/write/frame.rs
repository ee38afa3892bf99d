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

impl Frame {
    /// The frame of a function, given its demangled name without a hash.
    ///
    /// A name that is no path, such as a C function's, gets `container` as its class.
    pub fn of_function(name: &str, container: &str, line: Option<u32>, kind: FrameKind) -> Self {
        let (class, method) = Self::split_path(name).unwrap_or((container, name));
        // Mission Control takes a leading bracket for a Java array, and shows "null".
        let class = class.trim_start_matches('[');
        Self { class: never_empty(class), method: never_empty(method), line, kind }
    }

    /// The frame of code that has no name, only an address in a binary.
    pub fn of_address(binary: &str, address: u64) -> Self {
        Self::of_function(&format!("{address:#x}"), binary, None, FrameKind::Native)
    }

    /// Splits a function's path before its last part, which keeps its generic arguments.
    pub fn split_path(path: &str) -> Option<(&str, &str)> {
        let bytes = path.as_bytes();
        let mut depth = 0_usize;
        let mut last = None;
        for at in 0..bytes.len() {
            match &bytes[at..] {
                [b'>', ..] if bytes[..at].ends_with(b"-") => {}
                [b'<' | b'(' | b'[' | b'{', ..] => depth += 1,
                [b'>' | b')' | b']' | b'}', ..] => depth = depth.saturating_sub(1),
                [b':', b':', next, ..] if depth == 0 && at > 0 && *next != b'<' => last = Some(at),
                _ => {}
            }
        }
        last.map(|at| (&path[..at], &path[at + 2..]))
    }
}

fn never_empty(name: &str) -> Arc<str> {
    if name.is_empty() { "unknown" } else { name }.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(name: &str, container: &str) -> [String; 2] {
        let frame = Frame::of_function(name, container, None, FrameKind::Rust);
        [frame.class.to_string(), frame.method.to_string()]
    }

    #[test]
    fn a_path_is_split_before_its_last_part() {
        for [class, method] in [
            ["app::store", "load"],
            ["app::a::b", "{{closure}}"],
            ["app::größe", "{shim:vtable#0}"],
            ["<app::Foo as core::fmt::Display>", "fmt"],
            ["core::ptr", "drop_in_place<app::Foo>"],
            ["core::ptr", "drop_in_place::<(app::A, [app::B; 2])>"],
            ["core::slice::<impl [T]>", "sort"],
            ["app", "call::<fn() -> app::Foo>"],
            ["<fn() -> app::Foo as app::Run>", "run"],
        ] {
            assert_eq!(parts(&format!("{class}::{method}"), "binary"), [class, method]);
        }
    }

    #[test]
    fn a_name_that_is_no_path_belongs_to_its_container() {
        for name in ["start_thread", "map<app::Foo>", "::odd", "odd::", ">>"] {
            assert_eq!(parts(name, "libc.so.6"), ["libc.so.6", name]);
        }
    }

    #[test]
    fn no_name_is_one_that_the_tools_stumble_over() {
        assert_eq!(parts("", ""), ["unknown", "unknown"]);
        assert_eq!(parts("f", "[vdso]"), ["vdso]", "f"]);
    }
}
