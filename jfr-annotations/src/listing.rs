//! An event type as text for people.

use std::fmt::{self, Write};

use crate::{EventType, FieldDescriptor};

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Plain(self.name()))?;
        if let Some(label) = self.label() {
            write!(f, " ({})", Plain(label))?;
        }
        if self.is_experimental() {
            f.write_str(" [experimental]")?;
        }
        if let Some(description) = self.description() {
            write!(f, "\n  {}", Plain(description))?;
        }
        if !self.categories().is_empty() {
            write!(f, "\n  category: {}", Plain(&self.categories().join(" / ")))?;
        }
        if let Some(location) = self.location() {
            write!(f, "\n  declared at: {}", Plain(&location.to_string()))?;
        }
        for (index, (name, value)) in self.default_settings().enumerate() {
            let lead = if index == 0 { "\n  settings: " } else { ", " };
            write!(f, "{lead}{}={}", Plain(name), Plain(value))?;
        }
        f.write_str("\n  fields:")?;
        self.fields().iter().try_for_each(|field| write!(f, "\n    {field}"))
    }
}

impl fmt::Display for FieldDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_unsigned() { "unsigned " } else { "" };
        let brackets = if self.is_array() { "[]" } else { "" };
        write!(f, "{}: {sign}{}{brackets}", Plain(self.name()), Plain(self.type_name()))?;
        if let Some(unit) = self.unit() {
            write!(f, ", {unit}")?;
        }
        if self.is_contextual() {
            f.write_str(", contextual")?;
        }
        if let Some(label) = self.label() {
            write!(f, " ({})", Plain(label))?;
        }
        match self.description() {
            Some(description) => write!(f, " - {}", Plain(description)),
            None => Ok(()),
        }
    }
}

/// Text with its control characters escaped, since a descriptor may come from any file.
struct Plain<'a>(&'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
        })
    }
}
