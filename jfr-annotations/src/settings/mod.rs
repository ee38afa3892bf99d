//! The settings of an event type. Each kind of value owns its grammar and its merge rule.

mod period;
mod rule;
mod threshold;

pub use period::Period;
pub use rule::Rule;
pub use threshold::Threshold;

use crate::Invalid;
use crate::quantity::{parse_flag, parse_word};

/// One setting, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// Whether events are recorded at all.
    Enabled(bool),
    /// Whether events carry a stack trace.
    StackTrace(bool),
    /// The least duration that is recorded.
    Threshold(Threshold),
    /// When the type's hooks run.
    Period(Period),
}

impl TryFrom<(&str, &str)> for Setting {
    type Error = Invalid;

    /// Parses a name and a value. The name may be in any letter case, and `stack_trace` for
    /// `stackTrace`.
    fn try_from((name, value): (&str, &str)) -> Result<Self, Invalid> {
        type Parser = fn(&str) -> Result<Setting, Invalid>;
        let parsers: [(&str, Parser); 4] = [
            ("enabled", |value| parse_flag(value).map(Self::Enabled)),
            ("stackTrace", |value| parse_flag(value).map(Self::StackTrace)),
            ("threshold", |value| value.parse().map(Self::Threshold)),
            ("period", |value| value.parse().map(Self::Period)),
        ];
        let parser = parse_word(name, "setting", &parsers).or_else(|error| {
            parse_word(&name.replace(['_', '-'], ""), "setting", &parsers).map_err(|_| error)
        })?;
        parser(value)
    }
}

/// A value for every setting of one event type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// See [`Setting::Enabled`].
    pub enabled: bool,
    /// See [`Setting::StackTrace`].
    pub stack_trace: bool,
    /// See [`Setting::Threshold`].
    pub threshold: Threshold,
    /// See [`Setting::Period`]. Without one, hooks run as for `everyChunk`.
    pub period: Option<Period>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, stack_trace: true, threshold: Threshold::ZERO, period: None }
    }
}

impl Settings {
    /// Replaces one value.
    pub fn apply(&mut self, setting: Setting) {
        match setting {
            Setting::Enabled(enabled) => self.enabled = enabled,
            Setting::StackTrace(stack_trace) => self.stack_trace = stack_trace,
            Setting::Threshold(threshold) => self.threshold = threshold,
            Setting::Period(period) => self.period = Some(period),
        }
    }

    /// When the type's hooks run.
    pub fn schedule(&self) -> Period {
        self.period.unwrap_or(Period::EVERY_CHUNK)
    }

    /// What serves two recordings at once: at least the data that each asks for. One that has the
    /// type disabled asks for nothing.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        match (self.enabled, other.enabled) {
            (_, false) => self,
            (false, true) => other,
            (true, true) => Self {
                enabled: true,
                stack_trace: self.stack_trace || other.stack_trace,
                threshold: self.threshold.merge(other.threshold),
                period: self
                    .period
                    .or(other.period)
                    .map(|_| self.schedule().merge(other.schedule())),
            },
        }
    }

    /// Each setting's name and value, spelled as the JDK spells them.
    pub fn to_pairs(self) -> Vec<(String, String)> {
        let mut pairs = vec![
            ("enabled".to_owned(), self.enabled.to_string()),
            ("threshold".to_owned(), self.threshold.to_string()),
            ("stackTrace".to_owned(), self.stack_trace.to_string()),
        ];
        pairs.extend(self.period.map(|period| ("period".to_owned(), period.to_string())));
        pairs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(pairs: &[(&str, &str)]) -> Settings {
        let mut settings = Settings::default();
        pairs.iter().for_each(|&pair| settings.apply(pair.try_into().unwrap()));
        settings
    }

    #[test]
    fn settings_merge_toward_more_data() {
        let slow = settings(&[("threshold", "1 s")]);
        let fast = settings(&[("Threshold", "1ms"), ("stack_trace", "FALSE")]);
        assert_eq!(slow.merge(fast), settings(&[("threshold", "1 ms")]));
    }

    #[test]
    fn a_recording_that_disables_a_type_adds_nothing() {
        let slow = settings(&[("threshold", "1 s"), ("stackTrace", "false")]);
        let off = settings(&[("enabled", "false")]);
        assert_eq!(slow.merge(off), slow);
        assert_eq!(off.merge(slow), slow);
    }

    #[test]
    fn an_unknown_setting_lists_the_known_ones() {
        assert_eq!(
            Setting::try_from(("tresh_hold", "1 s")).unwrap_err().to_string(),
            "\"tresh_hold\" is not a valid setting: write enabled, stackTrace, threshold or period"
        );
    }
}
