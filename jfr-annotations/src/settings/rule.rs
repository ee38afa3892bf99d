//! A setting for the types whose names match a pattern.

use super::Setting;
use crate::Invalid;

/// A pattern of type names and a setting for them, as in `demo.*#threshold=5 ms`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pattern: String,
    setting: Setting,
}

impl Rule {
    /// Parses a key of the form `Type#setting`, with or without the JDK's leading `+`.
    pub fn parse(key: &str, value: &str) -> Result<Self, Invalid> {
        let unsigned = key.trim().strip_prefix('+').unwrap_or(key);
        let parts = unsigned.split_once('#').filter(|(pattern, _)| !pattern.trim().is_empty());
        let Some((pattern, name)) = parts else {
            let advice = "write an event's name, `#` and a setting, such as \"demo.Call#enabled\"";
            return Err(Invalid::value(key, "setting key", advice));
        };
        let setting = Setting::try_from((name, value)).map_err(|error| error.within(key))?;
        Ok(Self::new(pattern, setting))
    }

    /// A rule for the types whose names match `pattern`.
    pub fn new(pattern: &str, setting: Setting) -> Self {
        Self { pattern: pattern.trim().to_owned(), setting }
    }

    /// What the rule sets.
    pub fn setting(&self) -> Setting {
        self.setting
    }

    /// The names that the rule is for. `*` stands for any run of characters.
    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    /// Whether `earlier` has no effect any more once this follows it.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let kind = |rule: &Self| std::mem::discriminant(&rule.setting);
        let covers_all = self.pattern == "*" && !self.spares_built_in_types();
        kind(self) == kind(earlier) && (self.pattern == earlier.pattern || covers_all)
    }

    /// The setting, if the rule is for a type of this name.
    pub fn setting_for(&self, type_name: &str) -> Option<Setting> {
        let is_built_in = || type_name.starts_with("jdk.") || type_name.starts_with("rust.");
        let is_spared = self.spares_built_in_types() && is_built_in();
        (matches(&self.pattern, type_name) && !is_spared).then_some(self.setting)
    }

    /// Whether the rule leaves the built-in types alone. A user who writes `*#threshold=1 ms` does
    /// not mean to lose every panic, and one who writes `*#throttle=10/s` still wants exact counts.
    fn spares_built_in_types(&self) -> bool {
        self.pattern == "*" && matches!(self.setting, Setting::Threshold(_) | Setting::Throttle(_))
    }
}

/// Whether `name` fits `pattern`, in which `*` stands for any run of characters.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let find_in_order =
        |rest| middle.split('*').try_fold(rest, |rest: &str, part| Some(rest.split_once(part)?.1));
    between.and_then(find_in_order).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_matches_any_run_of_characters() {
        for pattern in ["*", "demo.*", "*Call", "d*.*t*l", "demo.RestCall", "demo.RestCall**"] {
            assert!(matches(pattern, "demo.RestCall"), "{pattern}");
        }
        for pattern in ["demo", "demo.*x", "*Call*Rest*", "demo.RestCall*l", ""] {
            assert!(!matches(pattern, "demo.RestCall"), "{pattern}");
        }
    }

    #[test]
    fn a_bare_star_neither_thresholds_nor_throttles_built_in_types() {
        let reaches =
            |key, value| Rule::parse(key, value).unwrap().setting_for("rust.Panic").is_some();
        assert!(!reaches("*#threshold", "1 ms") && !reaches("*#throttle", "1/s"));
        assert!(reaches("*#enabled", "false") && reaches("rust.*#throttle", "1/s"));
    }

    #[test]
    fn a_key_may_have_a_plus_and_spaces() {
        let rule = Rule::parse(" +demo.Call # enabled ", "false").unwrap();
        assert_eq!(rule.setting_for("demo.Call"), Some(Setting::Enabled(false)));
    }
}
