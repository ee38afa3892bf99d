//! The checked description of one event type, whichever macro declared it.

use jfr_annotations::name::check_field_name;
use proc_macro2::{Span, TokenStream};
use syn::{Attribute, Error, Result, Type};

use crate::attribute::{self, BareAttributes, EventOptions, FieldOptions, Form};
use crate::mistakes::Mistakes;
use crate::plain::{self, Copyable};

pub(crate) struct EventModel {
    /// The path below the module, from which the default name is made.
    pub(crate) path: String,
    /// The place that is recorded as the type's source location.
    pub(crate) span: Span,
    pub(crate) options: EventOptions,
    pub(crate) fields: Vec<FieldModel>,
    /// For a function: the names of the fields that follow the user's.
    pub(crate) own_fields: Option<Vec<&'static str>>,
}

pub(crate) struct FieldModel {
    /// The name in a recording.
    pub(crate) name: String,
    /// Where that name is written.
    pub(crate) span: Span,
    pub(crate) options: FieldOptions,
    pub(crate) ty: Type,
    /// An expression that gives a reference to the value.
    pub(crate) value: TokenStream,
    /// The `#[cfg]` attributes under which it exists. A derive never sees any.
    pub(crate) conditions: TokenStream,
}

impl EventModel {
    /// An event without fields. Its description is the doc comment, unless an option gives one.
    pub(crate) fn new(
        path: String,
        span: Span,
        mut options: EventOptions,
        attributes: &[Attribute],
    ) -> Self {
        options.description =
            options.description.or_else(|| attribute::first_paragraph(attributes));
        Self { path, span, options, fields: Vec::new(), own_fields: None }
    }

    pub(crate) fn has_own_field(&self, name: &str) -> bool {
        self.own_fields.as_ref().is_some_and(|names| names.contains(&name))
    }

    /// Adds a field, unless its name is taken. Two fields that both have conditions may share a
    /// name, which the generated code refuses if both hold.
    pub(crate) fn add(&mut self, field: FieldModel) -> Result<()> {
        let name = &field.name;
        let clashes = |earlier: &FieldModel| {
            earlier.name == *name && (earlier.conditions.is_empty() || field.conditions.is_empty())
        };
        let problem = if check_field_name(name).is_err() {
            format!("every event has a field `{name}` already")
        } else if self.has_own_field(name) {
            format!("this event has a field `{name}` already")
        } else if self.fields.iter().any(clashes) {
            format!("an earlier field is recorded as `{name}`")
        } else {
            self.fields.push(field);
            return Ok(());
        };
        let advice = format!("give this one another name, such as `#[name(\"{name}_\")]`");
        Err(Error::new(field.span, format!("{problem}: {advice}")))
    }
}

impl FieldModel {
    /// Reads a field's attributes. Gives nothing for one that is skipped, or that has a mistake:
    /// to check it further would report that mistake's consequences.
    pub(crate) fn new(
        (name, span): (String, Span),
        ty: Type,
        value: TokenStream,
        attributes: &[Attribute],
        bare: BareAttributes,
        mistakes: &mut Mistakes,
    ) -> Option<Self> {
        let before = mistakes.count();
        let mut options = FieldOptions::default();
        let entries = attribute::entries(attributes, bare, mistakes);
        attribute::apply_each(&entries, mistakes, |entry| options.apply(entry));
        if options.skip || mistakes.count() > before {
            return None;
        }
        options.description =
            options.description.or_else(|| attribute::first_paragraph(attributes));
        let (name, span) =
            options.name.as_ref().map_or((name, span), |name| (name.value(), name.span()));
        Some(Self { name, span, options, ty, value, conditions: TokenStream::new() })
    }

    /// How the value can be copied, if a copy is all that it takes to record it later.
    pub(crate) fn copyable(&self) -> Option<Copyable> {
        plain::classify(&self.ty)
            .filter(|_| !matches!(self.options.form, Form::Display | Form::Debug))
    }
}
