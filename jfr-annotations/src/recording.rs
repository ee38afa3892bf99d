//! The options of a recording.

use std::path::PathBuf;
use std::str::FromStr;

use crate::quantity::{one_of, parse_size, parse_word};
use crate::settings::Rule;
use crate::{Invalid, options};

const KEYS: [&str; 6] = ["name", "filename", "maxsize", "overflow", "settings", "Type#setting"];

/// What a commit does when the recorder's memory is full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// It drops its event, which is counted in `rust.EventsLost`.
    #[default]
    Drop,
    /// It waits for room, unless the disk is failing. This holds for every commit in the process
    /// while the recording runs, so it is for tests and benchmarks rather than production.
    Block,
}

/// All that can be said about a recording before it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordingOptions {
    /// The name to know it by.
    pub name: Option<String>,
    /// The file that is written when it stops.
    pub destination: Option<PathBuf>,
    /// The most bytes to keep, where 0 is no limit.
    pub max_size: Option<u64>,
    /// What a commit does when the recorder's memory is full.
    pub overflow: Overflow,
    /// The rules of the named sets of settings.
    base_rules: Vec<Rule>,
    /// The rules that were given one by one, and which win over those sets.
    own_rules: Vec<Rule>,
}

impl RecordingOptions {
    /// Takes one `key=value`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let within = |error: Invalid| error.within(key);
        match options::plain_key(key).as_str() {
            _ if key.contains('#') => self.add_rule(key, value)?,
            "name" => self.set_name(value)?,
            "filename" => self.destination = Some(value.into()),
            "maxsize" => self.max_size = Some(parse_size(value).map_err(within)?),
            "overflow" => {
                let choices = [("drop", Overflow::Drop), ("block", Overflow::Block)];
                self.overflow = parse_word(value, "choice", &choices).map_err(within)?;
            }
            "settings" => self.add_settings(value)?,
            _ => {
                return Err(Invalid::value(key, "option", format_args!("write {}", one_of(&KEYS))));
            }
        }
        Ok(())
    }

    /// Names the recording. A number is refused, since it would be taken for an id.
    pub fn set_name(&mut self, name: &str) -> Result<(), Invalid> {
        if name.trim().bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Invalid::value(name, "recording name", "it must not be empty or numeric"));
        }
        self.name = Some(name.to_owned());
        Ok(())
    }

    /// Takes one `Type#setting=value`.
    pub fn add_rule(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        self.own_rules.push(Rule::parse(key, value)?);
        Ok(())
    }

    /// Takes a named set of settings.
    pub fn add_settings(&mut self, name: &str) -> Result<(), Invalid> {
        let sets =
            [("default", None), ("profile", None), ("all", Some("true")), ("none", Some("false"))];
        if let Some(enabled) = parse_word(name, "set of settings", &sets)? {
            self.base_rules.push(Rule::parse("*#enabled", enabled)?);
        }
        Ok(())
    }

    /// The rules, in the order in which they apply.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.base_rules.iter().chain(&self.own_rules)
    }
}

impl FromStr for RecordingOptions {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut parsed = Self::default();
        options::split(text)?.into_iter().try_for_each(|(key, value)| parsed.set(key, value))?;
        Ok(parsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_be_in_any_case() {
        let options: RecordingOptions = "Name=a,MAX_SIZE=2KB,overflow=Block".parse().unwrap();
        assert_eq!(options.name.as_deref(), Some("a"));
        assert_eq!((options.max_size, options.overflow), (Some(2048), Overflow::Block));
    }

    #[test]
    fn a_single_setting_wins_over_a_named_set_wherever_it_stands() {
        let options: RecordingOptions = "a.B#enabled=true,settings=none".parse().unwrap();
        assert_eq!(options.rules().map(Rule::pattern).collect::<Vec<_>>(), ["*", "a.B"]);
    }
}
