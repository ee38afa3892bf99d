//! Recorded text on its way into the page.

use std::borrow::Cow;

use serde_json::Value;

/// At most `bytes` of the text, and a mark if there was more.
pub(super) fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// As many of the first values as fit in this many bytes of the page.
pub(super) fn first_that_fit(values: impl Iterator<Item = Value>, max_bytes: usize) -> Vec<Value> {
    let mut kept = Vec::new();
    let mut bytes = 0;
    for value in values {
        bytes += embeddable(&value).len();
        if bytes > max_bytes {
            break;
        }
        kept.push(value);
    }
    kept
}

/// JSON that can stand in a `<script>` element, which only a `<` can end or disturb.
pub(super) fn embeddable(json: &Value) -> String {
    let text = json.to_string();
    if text.contains('<') { text.replace('<', "\\u003c") } else { text }
}
