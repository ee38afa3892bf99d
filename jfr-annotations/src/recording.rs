//! The options of a recording.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use crate::quantity::{parse_flag, parse_size, parse_timespan, parse_word};
use crate::settings::Rule;
use crate::{FeatureOptions, Invalid, When, options};

/// The keys that the recorder itself reads.
const KEYS: &[&str] = &[
    "name",
    "settings",
    "filename",
    "delay",
    "starttime",
    "duration",
    "disk",
    "maxage",
    "maxsize",
    "dumponexit",
    "dumponpanic",
    "overflow",
];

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

/// What the option `settings` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingsSource {
    /// What each type declares.
    Default,
    /// What each type declares, with more detail from the built-in events.
    Profile,
    /// Every type is enabled.
    All,
    /// No type is enabled.
    None,
    /// A `.jfc` file.
    File(PathBuf),
}

impl SettingsSource {
    /// The named set that the JDK's `default.jfc` or `profile.jfc` means, if no file has that name.
    pub fn for_template(path: &Path) -> Option<Self> {
        match path.to_str()? {
            "default.jfc" => Some(Self::Default),
            "profile.jfc" => Some(Self::Profile),
            _ => None,
        }
    }
}

impl From<&Path> for SettingsSource {
    fn from(name: &Path) -> Self {
        match name.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "default" => Self::Default,
            "profile" => Self::Profile,
            "all" => Self::All,
            "none" => Self::None,
            _ => Self::File(name.to_owned()),
        }
    }
}

/// All that can be said about a recording before it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordingOptions {
    /// The name to know it by.
    pub name: Option<String>,
    /// The file that is written when it stops, or the folder for one with the default name.
    pub destination: Option<PathBuf>,
    /// When it starts, if not at once.
    pub start: Option<When>,
    /// How long it runs, where 0 is no limit.
    pub duration: Option<Duration>,
    /// How long events are kept, where 0 is no limit.
    pub max_age: Option<Duration>,
    /// The most bytes to keep, where 0 is no limit.
    pub max_size: Option<u64>,
    /// Whether its data lies in the repository, and not in memory.
    pub disk: Option<bool>,
    /// Whether it is written when the program exits.
    pub dump_on_exit: Option<bool>,
    /// Whether it is written at a panic.
    pub dump_on_panic: bool,
    /// What a commit does when the recorder's memory is full.
    pub overflow: Overflow,
    /// The options that belong to features.
    pub features: FeatureOptions,
    /// The sets of settings, of which a later one wins.
    pub settings: Vec<SettingsSource>,
    /// The rules that were given one by one, and which win over those sets.
    pub rules: Vec<Rule>,
}

impl RecordingOptions {
    /// Takes one `key=value`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let within = |error: Invalid| error.within(key);
        let timespan = || parse_timespan(value).map_err(within);
        let flag = || parse_flag(value).map_err(within);
        let path = || options::path(value).map_err(within);
        match options::plain_key(key).as_str() {
            _ if key.contains('#') => self.add_rule(key, value)?,
            "name" => self.set_name(value)?,
            "settings" => self.settings.push(path()?.as_path().into()),
            "filename" => self.destination = Some(path()?),
            "delay" => self.start = Some(When::In(timespan()?)),
            "starttime" => self.start = Some(value.parse().map_err(within)?),
            "duration" => self.duration = Some(timespan()?),
            "disk" => self.disk = Some(flag()?),
            "maxage" => self.max_age = Some(timespan()?),
            "maxsize" => self.max_size = Some(parse_size(value).map_err(within)?),
            "dumponexit" => self.dump_on_exit = Some(flag()?),
            "dumponpanic" => self.dump_on_panic = flag()?,
            "overflow" => {
                let choices = [("drop", Overflow::Drop), ("block", Overflow::Block)];
                self.overflow = parse_word(value, "choice", &choices).map_err(within)?;
            }
            // Scripts for the JDK pass these.
            "pathtogcroots" => _ = flag()?,
            "flushinterval" => _ = timespan()?,
            plain_key => {
                let is_known = self.features.set(plain_key, value).map_err(within)?;
                if !is_known {
                    let keys = [KEYS, FeatureOptions::KEYS, &["Type#setting"]].concat();
                    return Err(options::unknown(key, &keys));
                }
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
        self.rules.push(Rule::parse(key, value)?);
        Ok(())
    }

    /// Refuses all but what can change while a recording runs.
    pub fn check_changeable(&self) -> Result<(), Invalid> {
        let Self { max_age, max_size, settings, rules, .. } = self.clone();
        if *self != (Self { max_age, max_size, settings, rules, ..Self::default() }) {
            let changeable = "only settings, Type#setting, maxage and maxsize can be changed";
            return Err(Invalid::new(changeable));
        }
        Ok(())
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
    fn a_negative_limit_is_refused_as_such() {
        for text in ["maxage=-1m", "maxsize=-1", "delay=-1s", "duration=-1s"] {
            let message = text.parse::<RecordingOptions>().unwrap_err().to_string();
            assert!(message.ends_with("it is negative"), "{message}");
        }
    }
}
