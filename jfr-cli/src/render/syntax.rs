//! What JSON and XML each supply to show a tree of values.

/// The punctuation of a format. `depth` counts the structs and arrays around a value.
pub(super) trait Syntax {
    /// Whether NaN and the infinities can be written.
    const HAS_NAN: bool;
    /// What an array adds to the depth.
    const ARRAY_DEPTH: usize;

    fn escape(text: &str, out: &mut Vec<u8>);
    fn open_event(name: &[u8], is_first: bool, out: &mut Vec<u8>);
    fn close_event(out: &mut Vec<u8>);
    /// All that comes before the value's text, fields or elements.
    fn open(position: ValuePosition<'_>, kind: ValueKind, depth: usize, out: &mut Vec<u8>);
    fn close(kind: ValueKind, depth: usize, out: &mut Vec<u8>);
}

/// Where a value stands in its struct or array.
#[derive(Clone, Copy)]
pub(super) struct ValuePosition<'a> {
    pub(super) index: usize,
    /// The field's name, escaped. An element has none.
    pub(super) name: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub(super) enum ValueKind {
    Null {
        is_struct: bool,
    },
    /// A number or a boolean.
    Literal,
    Text,
    Struct,
    Array {
        len: usize,
    },
}

/// Appends two spaces for each level.
#[inline]
pub(super) fn indent(levels: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + 2 * levels, b' ');
}

/// Appends text, in which `escape` writes each character that has a byte which is not plain.
#[inline]
pub(super) fn escape_with(
    mut text: &str,
    out: &mut Vec<u8>,
    is_plain: impl Fn(u8) -> bool,
    escape: impl Fn(char, &mut Vec<u8>),
) {
    loop {
        let plain = text.bytes().position(|byte| !byte.is_ascii() || !is_plain(byte));
        let (plain, rest) = text.split_at(plain.unwrap_or(text.len()));
        out.extend_from_slice(plain.as_bytes());
        let mut rest = rest.chars();
        let Some(special) = rest.next() else { return };
        escape(special, out);
        text = rest.as_str();
    }
}
