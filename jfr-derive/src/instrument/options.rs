//! The options in the attribute's parentheses.

use jfr_annotations::quantity::one_of;
use proc_macro2::{Ident, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Result, Token};

use super::fields::FieldOption;
use crate::attribute::{self, EventOptions, RawOption, word};
use crate::mistakes::Mistakes;

const OWN_KEYS: [&str; 6] = ["fields", "ret", "err", "scope", "flow", "block"];

/// The derive's options that mean something for a function.
fn shared_keys() -> impl Iterator<Item = &'static str> {
    attribute::EVENT_KEYS.into_iter().filter(|key| !matches!(*key, "period" | "prefixed"))
}

#[derive(Default)]
pub(super) struct InstrumentOptions {
    pub(super) event: EventOptions,
    pub(super) name_key: Option<Ident>,
    pub(super) fields: Vec<FieldOption>,
    pub(super) ret: Option<Ident>,
    pub(super) err: Option<ErrOption>,
    pub(super) scope: bool,
    pub(super) mark: Option<FlowOption>,
}

/// The option `flow` or `block`.
pub(super) struct FlowOption {
    pub(super) is_flow: bool,
    /// If there are none, the function's name is the label.
    pub(super) labels: Vec<Expr>,
}

pub(super) struct ErrOption {
    pub(super) key: Ident,
    pub(super) uses_debug: bool,
}

impl InstrumentOptions {
    /// Gives nothing if there is a mistake.
    pub(super) fn parse(tokens: &TokenStream, mistakes: &mut Mistakes) -> Option<Self> {
        let before = mistakes.count();
        let entries = mistakes.check(RawOption::parse_list.parse2(tokens.clone()))?;
        let mut options = Self::default();
        attribute::apply_each(&entries, mistakes, |entry| options.apply(entry));
        (mistakes.count() == before).then_some(options)
    }

    fn apply(&mut self, entry: &RawOption) -> Result<()> {
        match entry.key.to_string().as_str() {
            "fields" => {
                let list = Punctuated::<FieldOption, Token![,]>::parse_terminated;
                let advice = "`fields` takes a list: write `fields(key, %peer)`";
                let tokens = entry.tokens().ok_or_else(|| entry.at_key(advice))?;
                self.fields = list.parse2(tokens)?.into_iter().collect();
            }
            "ret" => self.ret = Some(entry.flag().map(|()| entry.key.clone())?),
            "err" => {
                let format =
                    |input: ParseStream<'_>| word(input, &[("Display", false), ("Debug", true)]);
                let uses_debug = entry.tokens().is_some()
                    && entry.value(format, "`Display` or `Debug`", "Debug")?;
                self.err = Some(ErrOption { key: entry.key.clone(), uses_debug });
            }
            "scope" => self.scope = entry.flag().map(|()| true)?,
            "flow" | "block" if self.mark.is_some() => {
                return Err(entry.at_key("inside a flow, a `flow` is a block already: remove one"));
            }
            key @ ("flow" | "block") => {
                let list = Punctuated::<Expr, Token![,]>::parse_terminated;
                let labels = list.parse2(entry.tokens().unwrap_or_default())?.into_iter().collect();
                self.mark = Some(FlowOption { is_flow: key == "flow", labels });
            }
            key if shared_keys().any(|shared| shared == key) => {
                self.event.apply(entry)?;
                if key == "name" {
                    self.name_key = Some(entry.key.clone());
                }
            }
            "skip" | "skip_all" => {
                let advice =
                    "no argument is recorded unless `fields(…)` names it: remove this option";
                return Err(entry.at_key(advice));
            }
            key => {
                let keys = one_of(&OWN_KEYS.into_iter().chain(shared_keys()).collect::<Vec<_>>());
                return Err(
                    entry.at_key(format!("`#[instrument]` has no option `{key}`: write {keys}"))
                );
            }
        }
        Ok(())
    }
}
