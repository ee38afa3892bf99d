//! Turns the settings that a recording is given into its list of rules.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use jfr_annotations::jfc::{self, Jfc};
use jfr_annotations::nearest::no_such_type;
use jfr_annotations::settings::{Rule, Setting, matches};
use jfr_annotations::{Invalid, RecordingOptions, SettingsSource};
use jfr_format::small_file;

use crate::base::{Error, ErrorKind};
use crate::commit::registry;
use crate::control::features;

/// How many of a file's unknown types its warning names.
const NAMED_MISSES: usize = 3;

/// The rules in the order in which they apply, and warnings about them.
///
/// A rule that matches no type is kept, since a type may still register on its first use.
pub(crate) fn resolve(options: &RecordingOptions) -> Result<(Vec<Rule>, Vec<String>), Error> {
    let names = registry::event_types().into_iter().map(|each| each.name()).collect();
    let mut resolver = RuleResolver { names, rules: Vec::new(), warnings: Vec::new() };
    options.settings.iter().try_for_each(|source| resolver.add(source))?;
    for pattern in options.rules.iter().map(Rule::pattern).filter(first_of_each()) {
        if !resolver.has_type(pattern) {
            resolver.warnings.push(resolver.miss(pattern));
        }
    }
    resolver.rules.extend(options.rules.iter().cloned());
    Ok((resolver.rules, resolver.warnings))
}

struct RuleResolver {
    /// The names of the program's event types.
    names: BTreeSet<&'static str>,
    rules: Vec<Rule>,
    warnings: Vec<String>,
}

impl RuleResolver {
    fn add(&mut self, source: &SettingsSource) -> Result<(), Error> {
        match source {
            SettingsSource::Default => {}
            SettingsSource::Profile => {
                let pairs = features::installed().into_iter().flat_map(|features| features.profile);
                self.rules.extend(pairs.filter_map(|(key, value)| Rule::parse(key, value).ok()));
            }
            SettingsSource::All => self.rules.push(Rule::new("*", Setting::Enabled(true))),
            SettingsSource::None => self.rules.push(Rule::new("*", Setting::Enabled(false))),
            SettingsSource::File(path) => match SettingsSource::for_template(path) {
                Some(named) if !path.exists() => self.add(&named)?,
                _ => self.add_file(path)?,
            },
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let bytes = crate::base::descriptors::run_long(|| small_file::read(path, jfc::MAX_SIZE));
        let bytes = bytes.map_err(|cause| unreadable(path, cause))?;
        let refuse = |invalid: Invalid| {
            Error::from(invalid).within(format_args!("cannot use the settings in {path:?}"))
        };
        let mut jfc = Jfc::parse(&bytes).map_err(refuse)?;
        let rules = jfc.rules(|pattern| self.has_type(pattern)).map_err(refuse)?;
        self.rules.extend(rules);
        let summary = self.summarize_misses(&jfc);
        let warnings = jfc.warnings.into_iter().chain(summary);
        self.warnings.extend(warnings.map(|warning| format!("{path:?}: {warning}")));
        Ok(())
    }

    /// A file may serve many programs, so all of its unknown types share one warning.
    fn summarize_misses(&self, jfc: &Jfc) -> Option<String> {
        let mut is_first = first_of_each();
        let mut misses = jfc.entries.iter().filter(|entry| {
            let event = entry.event.as_str();
            is_first(&event) && !jfc::is_of_jdk(event) && !self.has_type(event)
        });
        let describe = |entry: &jfc::Entry| {
            format!("line {}: {}", entry.line.unwrap_or_default(), self.miss(&entry.event))
        };
        let named: Vec<_> = misses.by_ref().take(NAMED_MISSES).map(describe).collect();
        match misses.count() {
            _ if named.is_empty() => None,
            0 => Some(named.join("; ")),
            rest => Some(format!("{}; and {rest} more", named.join("; "))),
        }
    }

    fn has_type(&self, pattern: &str) -> bool {
        self.names.contains(pattern)
            || pattern.contains('*') && self.names.iter().any(|name| matches(pattern, name))
            || features::installed().is_some_and(|features| (features.may_define)(pattern))
    }

    fn miss(&self, pattern: &str) -> String {
        no_such_type(pattern, self.names.iter().copied())
    }
}

/// A filter that lets each name through once.
fn first_of_each<'a>() -> impl FnMut(&&'a str) -> bool {
    let mut seen = BTreeSet::new();
    move |name| seen.insert(*name)
}

fn unreadable(path: &Path, mut cause: io::Error) -> Error {
    let is_bare_word = path.extension().is_none() && path.components().count() <= 1;
    if is_bare_word && cause.kind() == io::ErrorKind::NotFound {
        let advice = "there is no such file, and the named sets are default, profile, all and none";
        cause = io::Error::new(cause.kind(), advice);
    }
    Error::file("read the settings in", path, cause).of_kind(ErrorKind::Invalid)
}
