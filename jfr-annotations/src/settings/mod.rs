//! The settings of an event type, such as `enabled` and `threshold`.
//!
//! A [`Setting`] is one name with its value, and [`Settings`] has a value for every name. A type
//! declares its defaults, and a recording changes them with [`Rule`]s. When several recordings run,
//! their settings are merged so that each gets at least the data that it asked for. Each kind of value
//! has a file with its grammar and its way of merging.

mod period;
mod rule;
mod threshold;
mod throttle;

pub use period::Period;
pub use rule::{Rule, matches};
pub use threshold::Threshold;
pub use throttle::Throttle;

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
    /// The highest rate at which events are recorded.
    Throttle(Throttle),
    /// Of `rust.Error`: the highest rate of samples for one type of error.
    TypeThrottle(Throttle),
    /// Of `rust.ErrorHotspot`: the rate of errors above which a site is one.
    Rate(Throttle),
}

impl Setting {
    /// The name of every setting, as the JDK spells it.
    pub const NAMES: [&str; 7] =
        ["enabled", "stackTrace", "threshold", "period", "throttle", "typeThrottle", "rate"];

    /// The JDK's spelling of a name, which may be in any letter case, and `stack_trace` for
    /// `stackTrace`.
    pub fn parse_name(name: &str) -> Result<&'static str, Invalid> {
        let names = Self::NAMES.map(|name| (name, name));
        parse_word(&name.replace(['_', '-'], ""), "setting", &names)
            .or_else(|_| parse_word(name, "setting", &names))
    }

    /// The name and the value, spelled as the JDK spells them.
    pub fn to_pair(self) -> (String, String) {
        let (name, value) = match self {
            Self::Enabled(enabled) => ("enabled", enabled.to_string()),
            Self::StackTrace(stack_trace) => ("stackTrace", stack_trace.to_string()),
            Self::Threshold(threshold) => ("threshold", threshold.to_string()),
            Self::Period(period) => ("period", period.to_string()),
            Self::Throttle(throttle) => ("throttle", throttle.to_string()),
            Self::TypeThrottle(throttle) => ("typeThrottle", throttle.to_string()),
            Self::Rate(rate) => ("rate", rate.to_string()),
        };
        (name.to_owned(), value)
    }
}

impl TryFrom<(&str, &str)> for Setting {
    type Error = Invalid;

    /// Parses a [name](Self::parse_name) and a value.
    fn try_from((name, value): (&str, &str)) -> Result<Self, Invalid> {
        match Self::parse_name(name)? {
            "enabled" => parse_flag(value).map(Self::Enabled),
            "stackTrace" => parse_flag(value).map(Self::StackTrace),
            "threshold" => value.parse().map(Self::Threshold),
            "period" => value.parse().map(Self::Period),
            "throttle" => value.parse().map(Self::Throttle),
            "typeThrottle" => value.parse().map(Self::TypeThrottle),
            _ => value.parse().map(Self::Rate),
        }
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
    /// See [`Setting::Throttle`].
    pub throttle: Throttle,
    /// See [`Setting::TypeThrottle`]. `None` unless the type declares it.
    pub type_throttle: Option<Throttle>,
    /// See [`Setting::Rate`]. `None` unless the type declares it.
    pub rate: Option<Throttle>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            stack_trace: true,
            threshold: Threshold::ZERO,
            period: None,
            throttle: Throttle::OFF,
            type_throttle: None,
            rate: None,
        }
    }
}

impl Settings {
    /// Takes a value that the type declares.
    pub fn declare(&mut self, setting: Setting) {
        match setting {
            Setting::TypeThrottle(throttle) => self.type_throttle = Some(throttle),
            Setting::Rate(rate) => self.rate = Some(rate),
            _ => self.apply(setting),
        }
    }

    /// Replaces one value, if the type has the setting.
    pub fn apply(&mut self, setting: Setting) {
        match setting {
            Setting::Enabled(enabled) => self.enabled = enabled,
            Setting::StackTrace(stack_trace) => self.stack_trace = stack_trace,
            Setting::Threshold(threshold) => self.threshold = threshold,
            Setting::Period(period) => self.period = Some(period),
            Setting::Throttle(throttle) => self.throttle = throttle,
            Setting::TypeThrottle(throttle) => {
                self.type_throttle = self.type_throttle.and(Some(throttle))
            }
            Setting::Rate(rate) => self.rate = self.rate.and(Some(rate)),
        }
    }

    /// When the type's hooks run.
    pub fn schedule(&self) -> Period {
        self.period.unwrap_or(Period::EVERY_CHUNK)
    }

    /// The settings for two recordings at once, which give at least the data that each asks for. A
    /// recording that has the type disabled asks for nothing.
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
                throttle: self.throttle.merge(other.throttle),
                type_throttle: self.type_throttle.zip(other.type_throttle).map(|(a, b)| a.merge(b)),
                rate: self.rate.zip(other.rate).map(|(a, b)| if a.merge(b) == a { b } else { a }),
            },
        }
    }

    /// Each setting's name and value, spelled as the JDK spells them. A throttle that is off is
    /// left out.
    pub fn to_pairs(self) -> Vec<(String, String)> {
        let always = [
            Setting::Enabled(self.enabled),
            Setting::Threshold(self.threshold),
            Setting::StackTrace(self.stack_trace),
        ];
        let period = self.period.map(Setting::Period);
        let throttle = (self.throttle != Throttle::OFF).then_some(Setting::Throttle(self.throttle));
        let own = [self.type_throttle.map(Setting::TypeThrottle), self.rate.map(Setting::Rate)];
        let others = [period, throttle].into_iter().chain(own).flatten();
        always.into_iter().chain(others).map(Setting::to_pair).collect()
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
    fn a_throttle_is_listed_only_while_it_holds() {
        let throttled = settings(&[("throttle", "5 / s")]);
        assert_eq!(throttled.to_pairs()[3], ("throttle".to_owned(), "5/s".to_owned()));
        assert_eq!(throttled.merge(Settings::default()).to_pairs().len(), 3);
    }

    #[test]
    fn an_unknown_setting_lists_the_known_ones() {
        assert_eq!(
            Setting::try_from(("tresh_hold", "1 s")).unwrap_err().to_string(),
            "\"tresh_hold\" is not a valid setting: write enabled, stackTrace, threshold, period, \
             throttle, typeThrottle or rate"
        );
    }
}
