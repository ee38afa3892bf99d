//! Turns a settings file's bytes into text, however an editor saved it.
//!
//! No library call would do. Those that find the encoding need a byte order mark, which Latin-1 and
//! some UTF-16 files lack, and every program that records would have to compile their tables.

/// Decodes UTF-8, UTF-16 or Latin-1, and ends every line with `\n`.
///
/// The XML declaration is ignored, since editors change the encoding and leave the declaration.
pub(super) fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => {
                let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
                bytes.iter().copied().map(char::from).collect()
            }
        },
    };
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
