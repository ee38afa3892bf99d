//! The settings of every type, while inputs and edits change them.

use std::collections::{BTreeMap, BTreeSet};

use jfr_annotations::Invalid;
use jfr_annotations::jfc::{Entry, Section};
use jfr_annotations::nearest::no_such_type;
use jfr_annotations::settings::{Setting, matches};
use jfr_format::read::EventType;

#[derive(Clone, Debug, Default)]
pub(super) struct SettingsTable {
    /// For the types that are not listed. They are written first, so that a listed type wins.
    patterns: Vec<Section>,
    types: BTreeMap<String, Section>,
    /// The types that are declared in Rust, which take a throttle whether they list one or not.
    of_rust: BTreeSet<String>,
    /// The recorder's own types, which every recording has.
    fixed: BTreeSet<String>,
    /// Whether a recording has told which types there are.
    is_complete: bool,
}

impl SettingsTable {
    pub(super) fn of(types: &[EventType]) -> Self {
        let names = |wanted: fn(&&EventType) -> bool| {
            types.iter().filter(wanted).map(|each| each.name().to_owned()).collect()
        };
        Self {
            patterns: Vec::new(),
            types: types.iter().map(|each| (each.name().to_owned(), each.into())).collect(),
            of_rust: names(|each| each.location().is_some()),
            fixed: names(|each| each.default_settings().next().is_none()),
            is_complete: !types.is_empty(),
        }
    }

    /// Takes a setting from an input, whichever type it is for.
    pub(super) fn take(&mut self, entry: &Entry) -> Result<(), Invalid> {
        let pair = self.checked(entry, true)?;
        self.set(&entry.event, pair, true);
        Ok(())
    }

    /// Takes a setting from the command line. Unless it `adds`, it must be for a listed type.
    pub(super) fn edit(&mut self, entry: &Entry, adds: bool) -> Result<(), Invalid> {
        let pair = self.checked(entry, adds)?;
        let refuse = |message: String| Err(entry.locate(Invalid::new(message)));
        let adds = adds || self.types.is_empty() && !self.is_complete;
        if !adds && self.matching(&entry.event).next().is_none() {
            let miss = no_such_type(&entry.event, self.types.keys().map(String::as_str));
            return refuse(format!("{miss}. To add it all the same, put + in front"));
        }
        if self.fixed.contains(&entry.event) {
            return refuse("the type has no settings, since every recording has it".to_owned());
        }
        let keeps = adds || !self.is_complete;
        if !keeps && self.targets(&entry.event, &pair.0).is_empty() {
            return refuse("no type that matches has this setting".to_owned());
        }
        self.set(&entry.event, pair, keeps);
        Ok(())
    }

    /// The name and value as a JVM reads them. One that only a JVM has is taken as it is.
    fn checked(&self, entry: &Entry, adds: bool) -> Result<(String, String), Invalid> {
        let is_ours = Setting::parse_name(&entry.name).is_ok();
        let is_listed = || self.matching(&entry.event).any(|each| has(each, &entry.name));
        let as_it_is = Ok((entry.name.clone(), entry.value.clone()));
        match entry.setting() {
            Ok(Some(setting)) => Ok(setting.to_pair()),
            Ok(None) if adds || is_ours => as_it_is,
            _ if !is_ours && is_listed() => as_it_is,
            Ok(None) => Setting::parse_name(&entry.name).map_err(|e| entry.locate(e)).and(as_it_is),
            Err(error) => Err(error),
        }
    }

    fn matching(&self, pattern: &str) -> impl Iterator<Item = &Section> {
        self.types.values().filter(move |section| matches(pattern, &section.name))
    }

    /// The names of the types that a setting goes to. A pattern gives none a setting that it lacks.
    fn targets(&self, pattern: &str, name: &str) -> Vec<String> {
        if !pattern.contains('*') {
            return vec![pattern.to_owned()];
        }
        let takes = |section: &&Section| {
            has(section, name) || name == "throttle" && self.of_rust.contains(&section.name)
        };
        self.matching(pattern).filter(takes).map(|section| section.name.clone()).collect()
    }

    fn set(&mut self, pattern: &str, (name, value): (String, String), keeps_pattern: bool) {
        let empty = |name: &str| Section { name: name.to_owned(), ..Section::default() };
        for target in self.targets(pattern, &name) {
            let section = self.types.entry(target).or_insert_with_key(|name| empty(name));
            match section.settings.iter_mut().find(|setting| setting.0 == name) {
                Some(setting) => setting.1.clone_from(&value),
                None => section.settings.push((name.clone(), value.clone())),
            }
        }
        if keeps_pattern && pattern.contains('*') {
            self.patterns.retain(|section| section.name != pattern || !has(section, &name));
            self.patterns.push(Section { settings: vec![(name, value)], ..empty(pattern) });
        }
    }

    /// A line of the form `Type#setting=value` for each value that differs.
    pub(super) fn changes_since(&self, before: &Self) -> Vec<String> {
        let old: BTreeSet<_> = before.lines().collect();
        self.lines().filter(|line| !old.contains(line)).collect()
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().chain(self.types.values()).flat_map(|section| {
            section.settings.iter().map(|(name, value)| format!("{}#{name}={value}", section.name))
        })
    }

    pub(super) fn into_sections(self) -> Vec<Section> {
        self.patterns.into_iter().chain(self.types.into_values()).collect()
    }
}

fn has(section: &Section, name: &str) -> bool {
    section.settings.iter().any(|setting| setting.0 == name)
}
