//! Recorded text on its way into the page.

use std::borrow::Cow;

/// At most `bytes` of the text, and a mark if there was more.
pub(super) fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// JSON that can stand in a `<script>` element, which only a `<` can end or disturb.
pub(super) fn embeddable(json: &serde_json::Value) -> String {
    let text = json.to_string();
    if text.contains('<') { text.replace('<', "\\u003c") } else { text }
}
