//! The JDK's JSON, and the same values with one event on each line.

use std::io::Write;

use super::syntax::{Syntax, ValueKind, ValuePosition, escape_with, indent};

/// One indented document, laid out as the JDK does it.
pub(super) struct Json;

impl Json {
    pub(super) const HEAD: &str = "{\n  \"recording\": {\n    \"events\": [";
    pub(super) const FOOT: &str = "]\n  }\n}";
    /// The level of an event's fields.
    const LEVEL: usize = 4;
}

impl Syntax for Json {
    const HAS_NAN: bool = false;
    const ARRAY_DEPTH: usize = 0;

    fn escape(text: &str, out: &mut Vec<u8>) {
        escape_with(text, out, |byte| is_plain(byte) && byte != b'/', escape);
    }

    fn open_event(name: &[u8], is_first: bool, out: &mut Vec<u8>) {
        if !is_first {
            out.extend_from_slice(b", ");
        }
        out.extend_from_slice(b"{\n      \"type\": \"");
        out.extend_from_slice(name);
        out.extend_from_slice(b"\", \n      \"values\": {");
    }

    fn close_event(out: &mut Vec<u8>) {
        out.extend_from_slice(b"\n      }\n    }");
    }

    #[inline(always)]
    fn open(position: ValuePosition<'_>, kind: ValueKind, depth: usize, out: &mut Vec<u8>) {
        if position.index > 0 {
            out.extend_from_slice(b", ");
        }
        if let Some(name) = position.name {
            out.push(b'\n');
            indent(Self::LEVEL + depth, out);
            out.push(b'"');
            out.extend_from_slice(name);
            out.extend_from_slice(b"\": ");
        }
        open(kind, out);
    }

    #[inline(always)]
    fn close(kind: ValueKind, depth: usize, out: &mut Vec<u8>) {
        if let ValueKind::Struct = kind {
            out.push(b'\n');
            indent(Self::LEVEL + depth, out);
        }
        close(kind, out);
    }
}

/// One object on each line, without spaces.
pub(super) struct JsonLines;

impl Syntax for JsonLines {
    const HAS_NAN: bool = false;
    const ARRAY_DEPTH: usize = 0;

    fn escape(text: &str, out: &mut Vec<u8>) {
        escape_with(text, out, is_plain, escape);
    }

    fn open_event(name: &[u8], _: bool, out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"type\":\"");
        out.extend_from_slice(name);
        out.extend_from_slice(b"\",\"values\":{");
    }

    fn close_event(out: &mut Vec<u8>) {
        out.extend_from_slice(b"}}\n");
    }

    #[inline(always)]
    fn open(position: ValuePosition<'_>, kind: ValueKind, _: usize, out: &mut Vec<u8>) {
        if position.index > 0 {
            out.push(b',');
        }
        if let Some(name) = position.name {
            out.push(b'"');
            out.extend_from_slice(name);
            out.extend_from_slice(b"\":");
        }
        open(kind, out);
    }

    #[inline(always)]
    fn close(kind: ValueKind, _: usize, out: &mut Vec<u8>) {
        close(kind, out);
    }
}

#[inline(always)]
fn open(kind: ValueKind, out: &mut Vec<u8>) {
    match kind {
        ValueKind::Null { .. } => out.extend_from_slice(b"null"),
        ValueKind::Literal => {}
        ValueKind::Text => out.push(b'"'),
        ValueKind::Struct => out.push(b'{'),
        ValueKind::Array { .. } => out.push(b'['),
    }
}

#[inline(always)]
fn close(kind: ValueKind, out: &mut Vec<u8>) {
    match kind {
        ValueKind::Null { .. } | ValueKind::Literal => {}
        ValueKind::Text => out.push(b'"'),
        ValueKind::Struct => out.push(b'}'),
        ValueKind::Array { .. } => out.push(b']'),
    }
}

fn is_plain(byte: u8) -> bool {
    !byte.is_ascii_control() && byte != b'"' && byte != b'\\'
}

fn escape(special: char, out: &mut Vec<u8>) {
    let letter = match special {
        '"' | '\\' | '/' => special as u8,
        '\u{8}' => b'b',
        '\u{c}' => b'f',
        '\n' => b'n',
        '\r' => b'r',
        '\t' => b't',
        _ => {
            for unit in special.encode_utf16(&mut [0; 2]) {
                _ = write!(out, "\\u{unit:04x}");
            }
            return;
        }
    };
    out.extend_from_slice(&[b'\\', letter]);
}
