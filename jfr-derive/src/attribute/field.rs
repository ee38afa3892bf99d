//! The options of a field.

use jfr_annotations::name::check_field_name;
use jfr_annotations::quantity::one_of;
use jfr_annotations::{TimeUnit, Unit};
use proc_macro2::Ident;
use syn::parse::ParseStream;
use syn::{LitStr, Result};

use super::{RawOption, event};

pub(super) const KEYS: [&str; 13] = [
    "name",
    "label",
    "description",
    "data_amount",
    "percentage",
    "frequency",
    "memory_address",
    "timespan",
    "timestamp",
    "display",
    "debug",
    "skip",
    "contextual",
];

#[derive(Default)]
pub(crate) struct FieldOptions {
    pub(crate) name: Option<LitStr>,
    pub(crate) label: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) form: Form,
    pub(crate) contextual: bool,
    pub(crate) skip: bool,
    /// The key of the first option, for the error message about a clash with `skip`.
    first_key: Option<Ident>,
    /// The key of the option that chose `form`.
    form_key: Option<Ident>,
}

/// How a value is recorded.
#[derive(Clone, Default)]
pub(crate) enum Form {
    /// As its type says.
    #[default]
    Plain,
    /// As a number with a unit.
    Measured(Measure),
    /// As the text that `Display` gives.
    Display,
    /// As the text that `Debug` gives.
    Debug,
}

/// The unit of the user's value, and the option that names it.
#[derive(Clone)]
pub(crate) struct Measure {
    pub(crate) unit: Unit,
    pub(crate) key: Ident,
}

impl FieldOptions {
    /// Checks one option, and stores its value.
    pub(crate) fn apply(&mut self, entry: &RawOption) -> Result<()> {
        let key = entry.key.to_string();
        if let Some(first) = &self.first_key
            && KEYS.contains(&key.as_str())
            && (first == "skip" || key == "skip")
        {
            return Err(entry
                .at_key(format!("a skipped field is not recorded: remove `{first}` or `{key}`")));
        }
        match key.as_str() {
            "name" => {
                let name = entry.string("myField")?;
                check_field_name(&name.value()).map_err(|invalid| entry.at_value(invalid))?;
                self.name = Some(name);
            }
            "label" => self.label = Some(entry.string("My Field")?.value()),
            "description" => self.description = Some(entry.string("What it holds")?.value()),
            "data_amount" => self.set_unit(data_unit(entry)?, entry)?,
            "percentage" => self.set_unit(entry.flag().map(|()| Unit::Percentage)?, entry)?,
            "frequency" => self.set_unit(entry.flag().map(|()| Unit::Hertz)?, entry)?,
            "memory_address" => {
                self.set_unit(entry.flag().map(|()| Unit::MemoryAddress)?, entry)?
            }
            "timespan" => self.set_unit(Unit::Timespan(time_unit(entry)?), entry)?,
            "timestamp" => self.set_unit(Unit::Timestamp(time_unit(entry)?), entry)?,
            "display" => self.set_form(entry.flag().map(|()| Form::Display)?, entry)?,
            "debug" => self.set_form(entry.flag().map(|()| Form::Debug)?, entry)?,
            "skip" => self.skip = entry.flag().map(|()| true)?,
            "contextual" => self.contextual = entry.flag().map(|()| true)?,
            key if event::KEYS.contains(&key) => {
                let advice = format!("`{key}` describes the whole event: move it above the struct");
                return Err(entry.at_key(advice));
            }
            key => {
                let advice = format!("a field has no option `{key}`: write {}", one_of(&KEYS));
                return Err(entry.at_key(advice));
            }
        }
        self.first_key.get_or_insert_with(|| entry.key.clone());
        Ok(())
    }

    /// Gives the field a unit. `data_amount` and `frequency` together make a data rate.
    fn set_unit(&mut self, unit: Unit, entry: &RawOption) -> Result<()> {
        if let Form::Measured(earlier) = &mut self.form
            && let Some(rate) = rate(earlier.unit, unit).or(rate(unit, earlier.unit))
        {
            earlier.unit = rate;
            return Ok(());
        }
        self.set_form(Form::Measured(Measure { unit, key: entry.key.clone() }), entry)
    }

    /// Sets the form, or fails if an earlier option has set it.
    fn set_form(&mut self, form: Form, entry: &RawOption) -> Result<()> {
        let Some(earlier) = &self.form_key else {
            self.form = form;
            self.form_key = Some(entry.key.clone());
            return Ok(());
        };
        let reason = match (&self.form, form) {
            (Form::Measured(_), Form::Measured(_)) => {
                "only `data_amount` and `frequency` combine into one unit"
            }
            (Form::Measured(_), _) | (_, Form::Measured(_)) => "text cannot have a unit",
            _ => "a field is formatted in one way",
        };
        Err(entry.at_key(format!("{reason}: remove `{earlier}` or `{}`", entry.key)))
    }
}

fn rate(amount: Unit, frequency: Unit) -> Option<Unit> {
    match (amount, frequency) {
        (Unit::Bytes, Unit::Hertz) => Some(Unit::BytesPerSecond),
        (Unit::Bits, Unit::Hertz) => Some(Unit::BitsPerSecond),
        _ => None,
    }
}

fn data_unit(entry: &RawOption) -> Result<Unit> {
    if entry.value.is_none() {
        return Ok(Unit::Bytes);
    }
    let units = [("bytes", Unit::Bytes), ("bits", Unit::Bits)];
    entry.value(|input| word(input, &units), "`bytes` or `bits`", "bytes")
}

fn time_unit(entry: &RawOption) -> Result<TimeUnit> {
    let units = [
        ("ns", TimeUnit::Nanoseconds),
        ("us", TimeUnit::Microseconds),
        ("ms", TimeUnit::Milliseconds),
        ("s", TimeUnit::Seconds),
    ];
    entry.value(|input| word(input, &units), "`ns`, `us`, `ms` or `s`", "ms")
}

/// One of these words, in any letter case, with or without quotes.
pub(crate) fn word<T: Copy>(input: ParseStream<'_>, words: &[(&str, T)]) -> Result<T> {
    let text = match input.parse::<Option<LitStr>>()? {
        Some(text) => text.value(),
        None => input.parse::<Ident>()?.to_string(),
    };
    jfr_annotations::quantity::parse_word(&text, "unit", words).map_err(|error| input.error(error))
}
