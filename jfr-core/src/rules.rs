//! Turns the settings that a recording is given into its list of rules.

use jfr_annotations::settings::Rule;
use jfr_annotations::{RecordingOptions, SettingsSource};

use crate::{Error, features};

/// The rules in the order in which they apply, and warnings about them.
pub(crate) fn resolve(options: &RecordingOptions) -> Result<(Vec<Rule>, Vec<String>), Error> {
    let mut rules = Vec::new();
    for source in &options.settings {
        match source {
            SettingsSource::Default => {}
            SettingsSource::Profile => {
                let pairs = features::all().iter().flat_map(|feature| feature.profile());
                rules.extend(pairs.filter_map(|(key, value)| Rule::parse(key, value).ok()));
            }
            SettingsSource::All => rules.push(Rule::parse("*#enabled", "true")?),
            SettingsSource::None => rules.push(Rule::parse("*#enabled", "false")?),
            SettingsSource::File(path) => {
                return Err(Error::new(format!("{path:?} is not a named set of settings")));
            }
        }
    }
    rules.extend(options.rules.iter().cloned());
    Ok((rules, Vec::new()))
}
