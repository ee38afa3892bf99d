//! Decides which call sites the layer asks `tracing` for, from the settings of the recordings.

use jfr_annotations::settings::{Rule, Setting, matches};
use tracing_core::{Level, LevelFilter, Metadata};

use super::definition::{self, Definition};
use super::{PREFIX, sites};

/// What the recordings and the captures of tests want at one moment.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Wanted {
    is_capturing: bool,
    /// For each recording, its `enabled` rules that may match the layer's types. Empty while the
    /// default settings hold, whether or not a recording runs.
    recordings: Vec<Vec<Rule>>,
}

impl Wanted {
    pub(super) fn now() -> Self {
        let is_relevant = |rule: &&Rule| {
            matches!(rule.setting(), Setting::Enabled(_)) && may_match_under(rule, PREFIX)
        };
        let mut recordings: Vec<Vec<Rule>> = Vec::new();
        for rules in jfr_core::running_rules() {
            recordings.push(rules.iter().filter(is_relevant).cloned().collect());
        }
        if recordings.iter().all(Vec::is_empty) {
            recordings.clear();
        }
        Self { is_capturing: jfr_core::is_any_capture(), recordings }
    }

    /// The most verbose level that may be wanted. It is never below `INFO`, because the crate `log`
    /// takes its level from this one only once, when the subscriber is installed.
    pub(super) fn max_level(&self) -> LevelFilter {
        if self.is_capturing || self.may_enable_under(PREFIX) {
            LevelFilter::TRACE
        } else {
            LevelFilter::INFO
        }
    }

    pub(super) fn includes(&self, metadata: &'static Metadata<'static>) -> bool {
        if self.is_capturing {
            return true;
        }
        let is_default = *metadata.level() <= Level::INFO;
        // A span at `INFO` opens a scope for the events inside it, even while its type is disabled.
        if self.recordings.is_empty() || is_default && !metadata.is_event() {
            return is_default;
        }
        if !metadata.is_event() && !metadata.is_span() {
            // This is `tracing::enabled!`, which guards call sites of its target.
            return self.may_enable_under(&definition::prefix_of(metadata.target()));
        }
        let names = self.possible_names(metadata);
        let is_wanted_by = |rules| names.iter().any(|name| is_enabled(name, rules, is_default));
        self.recordings.iter().map(Vec::as_slice).any(is_wanted_by)
    }

    /// A call site gets its name when it is first reached, with a number if the name is taken by
    /// then. Until then, the numbers that matter are those that a rule names, and any one other.
    fn possible_names(&self, metadata: &'static Metadata<'static>) -> Vec<String> {
        if let Some(site) = sites::reached(metadata) {
            return vec![site.ty.event_type().name().to_owned()];
        }
        let name = Definition::of(metadata).type_name();
        let rules = self.recordings.iter().flatten();
        let numbers = rules.filter_map(|rule| rule.pattern().rsplit_once('_')?.1.parse().ok());
        let mut names: Vec<_> = numbers.chain([2]).map(|n| sites::numbered(&name, n)).collect();
        names.push(name);
        names
    }

    /// Whether a recording has a rule that may enable a type whose name begins with `prefix`.
    fn may_enable_under(&self, prefix: &str) -> bool {
        let all = format!("{prefix}*");
        for rules in &self.recordings {
            for (index, rule) in rules.iter().enumerate() {
                let overrides = |later: &Rule| {
                    matches(later.pattern(), rule.pattern()) || matches(later.pattern(), &all)
                };
                if rule.setting() == Setting::Enabled(true)
                    && may_match_under(rule, prefix)
                    && !rules[index + 1..].iter().any(overrides)
                {
                    return true;
                }
            }
        }
        false
    }
}

/// The last rule that matches decides.
fn is_enabled(name: &str, rules: &[Rule], default: bool) -> bool {
    let last = rules.iter().rev().find_map(|rule| rule.setting_for(name));
    last.map_or(default, |setting| setting == Setting::Enabled(true))
}

/// Whether the rule's pattern matches some name that begins with `prefix`.
fn may_match_under(rule: &Rule, prefix: &str) -> bool {
    let before_star = rule.pattern().split_once('*').map(|(head, _)| head);
    rule.pattern().starts_with(prefix) || before_star.is_some_and(|head| prefix.starts_with(head))
}
