//! Writes a settings file for people to edit.

use std::fmt::{self, Display, Write};

use crate::{EventType, needs_escape};

/// A file to be written. `Display` gives its XML.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    /// Lines of comment at the top.
    pub comments: Vec<String>,
    /// The name to show to people.
    pub label: String,
    /// What the settings are for.
    pub description: Option<String>,
    /// Who wrote them.
    pub provider: Option<String>,
    /// The events, of which a later one wins.
    pub sections: Vec<Section>,
}

/// One `<event>`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// The event's name, or a pattern with `*`.
    pub name: String,
    /// Lines of comment above it.
    pub comments: Vec<String>,
    /// Each setting's name and value.
    pub settings: Vec<(String, String)>,
}

impl From<&EventType> for Section {
    fn from(event_type: &EventType) -> Self {
        let description = event_type.description().into_iter().flat_map(str::lines);
        let texts = event_type.label().into_iter().chain(description).map(str::to_owned);
        let location = event_type.location().map(|location| format!("Declared at {location}"));
        let settings = event_type.default_settings();
        Self {
            name: event_type.name().to_owned(),
            comments: texts.filter(|line| !line.trim().is_empty()).chain(location).collect(),
            settings: settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        }
    }
}

impl Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        write_comment(f, "", &self.comments)?;
        write!(f, r#"<configuration version="2.0" label="{}""#, XmlEscaped(&self.label))?;
        for (name, value) in [("description", &self.description), ("provider", &self.provider)] {
            if let Some(value) = value {
                write!(f, r#" {name}="{}""#, XmlEscaped(value))?;
            }
        }
        writeln!(f, ">\n")?;
        for section in &self.sections {
            write_comment(f, "  ", &section.comments)?;
            writeln!(f, r#"  <event name="{}">"#, XmlEscaped(&section.name))?;
            for (name, value) in &section.settings {
                writeln!(
                    f,
                    r#"    <setting name="{}">{}</setting>"#,
                    XmlEscaped(name),
                    XmlEscaped(value)
                )?;
            }
            writeln!(f, "  </event>\n")?;
        }
        writeln!(f, "</configuration>")
    }
}

/// Writes an XML comment. It must not hold `--` and has no escapes, so a space separates two hyphens.
fn write_comment(f: &mut fmt::Formatter<'_>, indent: &str, lines: &[String]) -> fmt::Result {
    for (index, line) in lines.iter().enumerate() {
        write!(f, "{indent}{}", if index == 0 { "<!-- " } else { "     " })?;
        let mut last = ' ';
        for c in line.chars() {
            f.write_str(if (last, c) == ('-', '-') { " " } else { "" })?;
            write_visible(f, c)?;
            last = c;
        }
        writeln!(f, "{}", if index + 1 == lines.len() { " -->" } else { "" })?;
    }
    Ok(())
}

/// The value of an attribute or an element.
struct XmlEscaped<'a>(&'a str);

impl Display for XmlEscaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\n' | '\t' => write!(f, "&#{};", u32::from(c)),
            _ => write_visible(f, c),
        })
    }
}

/// Spells out what XML cannot hold, or a terminal would obey.
fn write_visible(f: &mut fmt::Formatter<'_>, c: char) -> fmt::Result {
    if needs_escape(c) || matches!(c, '\u{fffe}' | '\u{ffff}') {
        write!(f, "{}", c.escape_default())
    } else {
        f.write_char(c)
    }
}
