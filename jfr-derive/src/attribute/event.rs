//! The options of an event type.

use jfr_annotations::name::check_type_name;
use jfr_annotations::quantity::one_of;
use jfr_annotations::settings::Setting;
use syn::parse::{Parse, ParseStream};
use syn::{LitBool, LitStr, Path, Result, Token};

use super::{RawOption, field};

pub(crate) const KEYS: [&str; 12] = [
    "name",
    "label",
    "description",
    "category",
    "threshold",
    "throttle",
    "enabled",
    "stack_trace",
    "period",
    "experimental",
    "crate",
    "prefixed",
];

#[derive(Default)]
pub(crate) struct EventOptions {
    pub(crate) name: Option<String>,
    pub(crate) label: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) categories: Vec<String>,
    pub(crate) experimental: bool,
    /// The default settings: each name as the JDK spells it, with a value that has been checked.
    pub(crate) settings: Vec<(&'static str, String)>,
    pub(crate) krate: Option<Path>,
}

impl EventOptions {
    /// Checks one option, and stores its value.
    pub(crate) fn apply(&mut self, entry: &RawOption) -> Result<()> {
        match entry.key.to_string().as_str() {
            "name" => {
                let name = entry.string("app.MyEvent")?.value();
                check_type_name(&name).map_err(|invalid| entry.at_value(invalid))?;
                self.name = Some(name);
            }
            "label" => self.label = Some(entry.string("My Event")?.value()),
            "description" => self.description = Some(entry.string("What happened")?.value()),
            "category" => self.categories = entry.value(strings, "strings", r#""App", "HTTP""#)?,
            "threshold" => self.set("threshold", entry.string("10 ms")?.value(), entry)?,
            "throttle" => self.set("throttle", entry.string("100/s")?.value(), entry)?,
            // Not for users: it gives a built-in event type a setting that no other type has.
            "__setting" => {
                let pair = entry.value(strings, "a name and a value", r#""rate", "1/s""#)?;
                let name =
                    Setting::parse_name(&pair[0]).map_err(|invalid| entry.at_value(invalid))?;
                self.set(name, pair[1..].concat(), entry)?;
            }
            "enabled" => self.set("enabled", switch(entry)?.to_string(), entry)?,
            "stack_trace" => self.set("stackTrace", switch(entry)?.to_string(), entry)?,
            "period" if entry.value.is_none() => self.set("period", "everyChunk".into(), entry)?,
            "period" => self.set("period", entry.string("10 s")?.value(), entry)?,
            "experimental" => {
                entry.flag()?;
                self.experimental = true;
            }
            "crate" => self.krate = Some(entry.path()?),
            "prefixed" => entry.flag()?,
            key if field::KEYS.contains(&key) => {
                return Err(entry.at_key(format!("`{key}` describes a field: move it to one")));
            }
            key => {
                let advice = format!("an event has no option `{key}`: write {}", one_of(&KEYS));
                return Err(entry.at_key(advice));
            }
        }
        Ok(())
    }

    fn set(&mut self, setting: &'static str, value: String, entry: &RawOption) -> Result<()> {
        Setting::try_from((setting, value.as_str())).map_err(|invalid| entry.at_value(invalid))?;
        self.settings.push((setting, value));
        Ok(())
    }
}

/// A switch that is named without a value is on.
fn switch(entry: &RawOption) -> Result<bool> {
    if entry.value.is_none() {
        return Ok(true);
    }
    Ok(entry.value(LitBool::parse, "`true` or `false`", "false")?.value)
}

/// One string or more.
fn strings(input: ParseStream<'_>) -> Result<Vec<String>> {
    let mut strings = vec![input.parse::<LitStr>()?.value()];
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        strings.push(input.parse::<LitStr>()?.value());
    }
    Ok(strings)
}
