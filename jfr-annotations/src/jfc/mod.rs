//! The JDK's settings files (`.jfc`): [`Jfc`] reads one, and [`Draft`] writes one.
//!
//! Reading has two steps. [`Jfc::parse`] turns the XML into entries of text. [`Jfc::rules`] then checks
//! their values, once it is known which event types the program has.

mod draft;
mod read;
mod text;

pub use draft::{Draft, Section};

use crate::Invalid;
use crate::quantity::parse_timespan;
use crate::settings::{Rule, Setting};

/// The most bytes in a file.
pub const MAX_SIZE: usize = 4 << 20;

/// What a file says. Its controls serve only editors, and are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Jfc {
    /// The name to show to people.
    pub label: Option<String>,
    /// What the settings are for.
    pub description: Option<String>,
    /// Who wrote them.
    pub provider: Option<String>,
    /// The settings, in the file's order.
    pub entries: Vec<Entry>,
    /// Messages about the parts of the file that were ignored.
    pub warnings: Vec<String>,
}

impl Jfc {
    /// The file's rules, without those for the JDK's types that the program lacks.
    ///
    /// A mistake in a setting of such a type is only a warning, since the setting has no effect.
    pub fn rules(&mut self, has_type: impl Fn(&str) -> bool) -> Result<Vec<Rule>, Invalid> {
        let mut rules = Vec::new();
        let mut harmless = None;
        for entry in &self.entries {
            let matters = !is_of_jdk(&entry.event) || has_type(&entry.event);
            match entry.setting() {
                Ok(Some(setting)) if matters => rules.push(Rule::new(&entry.event, setting)),
                Ok(_) => {}
                Err(error) if matters => return Err(error),
                Err(error) => harmless = harmless.or(Some(error)),
            }
        }
        self.warnings.extend(harmless.map(|error| error.to_string()));
        Ok(rules)
    }
}

/// One setting of one event, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The event's name, or a pattern with `*`.
    pub event: String,
    /// The setting's name.
    pub name: String,
    /// The setting's value.
    pub value: String,
    /// The entry's line, if it comes from a file.
    pub line: Option<usize>,
}

impl Entry {
    /// The setting, or `None` for one that only a JVM has, such as `cutoff`.
    pub fn setting(&self) -> Result<Option<Setting>, Invalid> {
        let is_for_jvm = || match Setting::parse_name(&self.name) {
            // The JVM's CPU sampler takes the time between two samples.
            Ok(name) => name == "throttle" && parse_timespan(&self.value).is_ok(),
            Err(_) => true,
        };
        match Setting::try_from((self.name.as_str(), self.value.as_str())) {
            Ok(setting) => Ok(Some(setting)),
            Err(_) if is_of_jdk(&self.event) && is_for_jvm() => Ok(None),
            Err(error) => Err(self.locate(error)),
        }
    }

    /// Puts the entry's line and key in front of an error.
    pub fn locate(&self, error: Invalid) -> Invalid {
        let error = error.within(&format!("{}#{}", self.event, self.name));
        match self.line {
            Some(line) => at_line(line, error),
            None => error,
        }
    }
}

/// Whether the name or pattern is for the JDK's own types.
pub fn is_of_jdk(event: &str) -> bool {
    event.starts_with("jdk.")
}

fn at_line(line: usize, message: impl std::fmt::Display) -> Invalid {
    Invalid::new(format!("line {line}: {message}"))
}

#[cfg(test)]
mod tests;
