//! An event type as text for people. All its texts are escaped, since they may come from any file.

use std::fmt;

use crate::{Escaped, EventType, FieldDescriptor};

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Escaped(self.name()))?;
        if let Some(label) = self.label() {
            write!(f, " ({})", Escaped(label))?;
        }
        if self.is_experimental() {
            f.write_str(" [experimental]")?;
        }
        if let Some(description) = self.description() {
            write!(f, "\n  {}", Escaped(description))?;
        }
        if !self.categories().is_empty() {
            write!(f, "\n  category: {}", Escaped(&self.categories().join(" / ")))?;
        }
        if let Some(location) = self.location() {
            write!(f, "\n  declared at: {}", Escaped(&location.to_string()))?;
        }
        for (index, (name, value)) in self.default_settings().enumerate() {
            let lead = if index == 0 { "\n  settings: " } else { ", " };
            write!(f, "{lead}{}={}", Escaped(name), Escaped(value))?;
        }
        f.write_str("\n  fields:")?;
        self.fields().iter().try_for_each(|field| write!(f, "\n    {field}"))
    }
}

impl fmt::Display for FieldDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_unsigned() { "unsigned " } else { "" };
        let brackets = if self.is_array() { "[]" } else { "" };
        write!(f, "{}: {sign}{}{brackets}", Escaped(self.name()), Escaped(self.type_name()))?;
        if let Some(unit) = self.unit() {
            write!(f, ", {unit}")?;
        }
        if self.is_contextual() {
            f.write_str(", contextual")?;
        }
        if let Some(label) = self.label() {
            write!(f, " ({})", Escaped(label))?;
        }
        match self.description() {
            Some(description) => write!(f, " - {}", Escaped(description)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EventSpec, FieldSpec};

    #[test]
    fn a_listing_escapes_control_characters_and_bidirectional_marks() {
        let field = FieldSpec {
            name: "size\u{2066}".to_owned(),
            type_name: "long".to_owned(),
            ..FieldSpec::default()
        };
        let event_type = EventType::from(EventSpec {
            name: "demo.Call".to_owned(),
            label: Some("\u{202e}Call\u{1b}[2J".to_owned()),
            fields: vec![field.into()],
            ..EventSpec::default()
        });
        assert_eq!(
            event_type.to_string(),
            "demo.Call (\\u{202e}Call\\u{1b}[2J)\n  fields:\n    size\\u{2066}: long"
        );
    }
}
