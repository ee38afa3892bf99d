//! The syntax of options, which all the macros share.
//!
//! An option can be written as an attribute of its own (`#[label("x")]`), inside `#[jfr(…)]`, or as
//! an argument of an attribute macro. Each becomes the same [`RawOption`]: a key and the unparsed
//! tokens of its value. `event` and `field` then give each key its meaning.

mod doc;
mod event;
mod field;

pub(crate) use doc::first_paragraph;
pub(crate) use event::{EventOptions, KEYS as EVENT_KEYS};
pub(crate) use field::{FieldOptions, Form, Measure, word};

use std::fmt::Display;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, LitStr, Meta, Path, Result, Token, token};

use crate::mistakes::Mistakes;

/// The options that exist only inside `#[jfr(…)]`, since other derives own their bare names.
const NEVER_BARE: [&str; 6] = ["display", "debug", "skip", "contextual", "crate", "prefixed"];

/// Whether to read bare attributes such as `#[label("x")]`. `#[jfr(prefixed)]` leaves those to
/// other derives.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BareAttributes {
    Read,
    Ignored,
}

impl BareAttributes {
    /// The choice for a type with these attributes.
    pub(crate) fn of(attributes: &[Attribute]) -> Self {
        // Mistakes are dropped here, since the caller parses the options again and reports them.
        let entries = entries(attributes, Self::Ignored, &mut Mistakes::default());
        if entries.iter().any(|entry| entry.key == "prefixed") { Self::Ignored } else { Self::Read }
    }
}

/// One option: `key`, `key = value` or `key(value)`.
pub(crate) struct RawOption {
    pub(crate) key: Ident,
    value: Option<TokenStream>,
}

/// The options among these attributes, in order.
pub(crate) fn entries(
    attributes: &[Attribute],
    bare: BareAttributes,
    mistakes: &mut Mistakes,
) -> Vec<RawOption> {
    let mut entries = Vec::new();
    for attribute in attributes {
        let Some(key) = attribute.path().get_ident().map(Ident::to_string) else { continue };
        let list = match &attribute.meta {
            Meta::List(list) if key == "jfr" => list.tokens.clone(),
            meta if key == "jfr" => {
                mistakes.at(meta, "write the options in parentheses: `#[jfr(label = \"…\")]`");
                continue;
            }
            meta if bare == BareAttributes::Read && may_be_bare(&key) => meta.to_token_stream(),
            _ => continue,
        };
        entries.extend(mistakes.check(RawOption::parse_list.parse2(list)).into_iter().flatten());
    }
    entries
}

fn may_be_bare(key: &str) -> bool {
    (event::KEYS.contains(&key) || field::KEYS.contains(&key)) && !NEVER_BARE.contains(&key)
}

impl RawOption {
    /// Parses options with commas between them.
    pub(crate) fn parse_list(input: ParseStream<'_>) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        while !input.is_empty() {
            entries.push(input.parse()?);
            if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                return Err(input.error("write `key = value`, with a comma between two options"));
            }
        }
        Ok(entries)
    }

    /// Checks that the option has no value.
    pub(crate) fn flag(&self) -> Result<()> {
        match self.value {
            None => Ok(()),
            Some(_) => Err(self.at_value(format!("`{}` takes no value: write it alone", self.key))),
        }
    }

    /// The value, if there is one, for the caller to parse.
    pub(crate) fn tokens(&self) -> Option<TokenStream> {
        self.value.clone()
    }

    /// Parses the value as one string. The error message shows `example`.
    fn string(&self, example: &str) -> Result<LitStr> {
        self.value(<LitStr as Parse>::parse, "one string", &format!("{example:?}"))
    }

    /// The value as the path of a crate.
    pub(crate) fn path(&self) -> Result<Path> {
        let path =
            |input: ParseStream<'_>| input.parse::<LitStr>()?.parse_with(Path::parse_mod_style);
        let advice = "`crate` takes a path in a string: write `crate = \"path::to::jfr\"`";
        path.parse2(self.value.clone().unwrap_or_default()).map_err(|_| self.at_value(advice))
    }

    /// Parses the value, which may end in a comma. The error message says `what` the option takes,
    /// and shows `example`.
    pub(crate) fn value<T>(
        &self,
        parse: impl FnOnce(ParseStream<'_>) -> Result<T>,
        what: &str,
        example: &str,
    ) -> Result<T> {
        let parser = |input: ParseStream<'_>| {
            let value = parse(input)?;
            input.parse::<Option<Token![,]>>()?;
            Ok(value)
        };
        let key = &self.key;
        parser
            .parse2(self.value.clone().unwrap_or_default())
            .map_err(|_| self.at_value(format!("`{key}` takes {what}: write `{key}({example})`")))
    }

    fn at_value(&self, message: impl Display) -> Error {
        match &self.value {
            Some(value) if !value.is_empty() => Error::new_spanned(value, message),
            _ => self.at_key(message),
        }
    }

    pub(crate) fn at_key(&self, message: impl Display) -> Error {
        Error::new(self.key.span(), message)
    }
}

impl Parse for RawOption {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let key = Ident::parse_any(input).map_err(|error| {
            Error::new(error.span(), "expected an option, such as `label = \"…\"`")
        })?;
        let value = if input.peek(token::Paren) {
            let content;
            syn::parenthesized!(content in input);
            Some(content.parse()?)
        } else if input.parse::<Option<Token![=]>>()?.is_some() {
            let mut value = TokenStream::new();
            while !input.is_empty() && !input.peek(Token![,]) {
                value.extend([input.parse::<TokenTree>()?]);
            }
            Some(value)
        } else {
            None
        };
        Ok(Self { key, value })
    }
}

/// Gives each option to `apply`, and reports those that it refuses or that come twice.
pub(crate) fn apply_each(
    entries: &[RawOption],
    mistakes: &mut Mistakes,
    mut apply: impl FnMut(&RawOption) -> Result<()>,
) {
    for (index, entry) in entries.iter().enumerate() {
        let key = &entry.key;
        if entries[..index].iter().any(|earlier| earlier.key == *key) {
            mistakes.at(key, format!("`{key}` is given twice: remove one"));
        } else {
            mistakes.check(apply(entry));
        }
    }
}
