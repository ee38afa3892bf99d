//! The JDK's XML, but well-formed whatever the recorded text is.

use std::io::Write;

use super::syntax::{Syntax, ValueKind, ValuePosition, escape_with, indent};

pub(super) struct Xml;

impl Xml {
    pub(super) const HEAD: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
        <recording xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\">\n  <events>\n";
    pub(super) const FOOT: &str = "  </events>\n</recording>\n";
    /// The level of an event's fields.
    const LEVEL: usize = 3;
}

impl Syntax for Xml {
    const HAS_NAN: bool = true;
    const ARRAY_DEPTH: usize = 1;

    fn escape(text: &str, out: &mut Vec<u8>) {
        let is_plain = |byte| match byte {
            b'"' | b'&' | b'\'' | b'<' | b'>' => false,
            _ => matches!(byte, b' '..=b'~' | b'\t' | b'\n'),
        };
        escape_with(text, out, is_plain, |special, out| {
            _ = match special {
                '"' => write!(out, "&quot;"),
                '&' => write!(out, "&amp;"),
                '\'' => write!(out, "&apos;"),
                '<' => write!(out, "&lt;"),
                '>' => write!(out, "&gt;"),
                '\r' | ' '..='\u{fffd}' | '\u{10000}'.. => write!(out, "&#{};", u32::from(special)),
                // XML has no way to write the rest, not even by number.
                _ => write!(out, "{}", special.escape_unicode()),
            };
        });
    }

    fn open_event(name: &[u8], _: bool, out: &mut Vec<u8>) {
        out.extend_from_slice(b"    <event type=\"");
        out.extend_from_slice(name);
        out.extend_from_slice(b"\">\n");
    }

    fn close_event(out: &mut Vec<u8>) {
        out.extend_from_slice(b"    </event>\n\n");
    }

    #[inline]
    fn open(position: ValuePosition<'_>, kind: ValueKind, depth: usize, out: &mut Vec<u8>) {
        indent(Self::LEVEL + depth, out);
        out.push(b'<');
        out.extend_from_slice(element(kind));
        match position.name {
            Some(name) => {
                out.extend_from_slice(b" name=\"");
                out.extend_from_slice(name);
            }
            None => _ = write!(out, " index=\"{}", position.index),
        }
        match kind {
            ValueKind::Null { .. } => out.extend_from_slice(b"\" xsi:nil=\"true\"/>\n"),
            ValueKind::Literal | ValueKind::Text => out.extend_from_slice(b"\">"),
            ValueKind::Struct => out.extend_from_slice(b"\">\n"),
            ValueKind::Array { len } => _ = writeln!(out, "\" size=\"{len}\">"),
        }
    }

    #[inline]
    fn close(kind: ValueKind, depth: usize, out: &mut Vec<u8>) {
        match kind {
            ValueKind::Null { .. } => return,
            ValueKind::Literal | ValueKind::Text => {}
            ValueKind::Struct | ValueKind::Array { .. } => indent(Self::LEVEL + depth, out),
        }
        out.extend_from_slice(b"</");
        out.extend_from_slice(element(kind));
        out.extend_from_slice(b">\n");
    }
}

fn element(kind: ValueKind) -> &'static [u8] {
    match kind {
        ValueKind::Struct | ValueKind::Null { is_struct: true } => b"struct",
        ValueKind::Array { .. } => b"array",
        _ => b"value",
    }
}
