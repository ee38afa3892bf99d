//! An event type's metadata as Markdown tables, for the documentation of its impl.

use quote::ToTokens;

use crate::attribute::Form;
use crate::model::{EventModel, FieldModel};

pub(crate) fn table(event: &EventModel) -> String {
    let options = &event.options;
    let default_name = || format!("the module's path and {}, joined by dots", event.path);
    let mut page = String::new();
    row(&mut page, &["Event", &options.name.clone().unwrap_or_else(default_name)]);
    page.push_str("|-|-|\n");
    let categories = options.categories.join(" / ");
    let facts = [
        ("Label", options.label.as_deref().unwrap_or_default()),
        ("Description", options.description.as_deref().unwrap_or_default()),
        ("Category", &categories),
        ("Experimental", if options.experimental { "yes" } else { "" }),
    ];
    for (title, text) in facts.into_iter().filter(|fact| !fact.1.is_empty()) {
        row(&mut page, &[title, text]);
    }
    for (setting, value) in &options.settings {
        row(&mut page, &[&format!("Default {setting}"), value]);
    }
    if !event.fields.is_empty() {
        page.push_str("\n|Field|Type|Label|Description|\n|-|-|-|-|\n");
    }
    for field in &event.fields {
        let label = field.options.label.as_deref().unwrap_or_default();
        let description = field.options.description.as_deref().unwrap_or_default();
        row(&mut page, &[&field.name, &recorded_as(field), label, description]);
    }
    page
}

fn recorded_as(field: &FieldModel) -> String {
    let ty = compact(&field.ty.to_token_stream().to_string());
    let contextual = if field.options.contextual { ", contextual" } else { "" };
    match &field.options.form {
        Form::Plain => format!("{ty}{contextual}"),
        Form::Measured(measure) => format!("{ty}, {}{contextual}", measure.unit),
        Form::Display | Form::Debug => format!("{ty}, as text{contextual}"),
    }
}

/// Keeps only the spaces that a person would write in a type.
fn compact(ty: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut compact = String::new();
    for piece in ty.split_whitespace() {
        let opens = piece.starts_with(|c| is_word(c) || c == '[');
        if compact.ends_with([',', ';']) || (compact.ends_with(is_word) && opens) {
            compact.push(' ');
        }
        compact.push_str(piece);
    }
    compact
}

/// Adds a row in which nothing is read as Markdown or HTML.
fn row(page: &mut String, cells: &[&str]) {
    for cell in cells {
        page.push('|');
        for c in cell.chars() {
            match c {
                _ if c.is_ascii_punctuation() => page.extend(['\\', c]),
                _ if c.is_control() || c.is_whitespace() => page.push(' '),
                // The compiler refuses marks that turn the direction of text in a doc comment.
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
                _ => page.push(c),
            }
        }
    }
    page.push_str("|\n");
}

#[cfg(test)]
mod tests {
    use crate::derive_event::expand;

    #[test]
    fn the_table_shows_the_metadata_and_keeps_text_as_text() {
        let code = expand(&syn::parse_quote! {
            #[name("a.B")]
            #[label("<b>x</b> | [y]\n# z")]
            #[threshold("1 ms")]
            struct B<'a> {
                /// The `key`.
                key: Option<&'a [u8; 4]>,
                #[data_amount(bits)]
                size: u64,
            }
        });
        let expected = r"|Event|a\.B|
|-|-|
|Label|\<b\>x\<\/b\> \| \[y\] \# z|
|Default threshold|1 ms|

|Field|Type|Label|Description|
|-|-|-|-|
|key|Option\<\&\'a \[u8\; 4\]\>||The \`key\`\.|
|size|u64\, bits|||
";
        let literal = proc_macro2::Literal::string(expected).to_string();
        assert!(code.to_string().contains(&literal), "{code}");
    }
}
