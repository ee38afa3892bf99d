//! `#[instrument]`, which records an event for each call of a function.
//!
//! `item` parses the function and `options` the attribute. `fields` turns `fields(…)` into the
//! event's fields, and `returns` decides whether the call ends at the return or with a future.
//! `wrap` then generates the new body, from the pieces in the module `call` of the crate `jfr`.
//!
//! The body is never parsed, only wrapped. So the compiler reports its errors as it would without
//! the attribute, and an editor can complete code in it.

mod arguments;
mod fields;
mod item;
mod options;
mod returns;
mod wrap;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Generics};

use self::item::{Function, Impl, ImplMember, Item};
use self::options::InstrumentOptions;
use self::returns::Returns;
use crate::mistakes::Mistakes;
use crate::model::EventModel;

/// After a mistake the item is left as it is, so that its callers get no errors of their own.
pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let expanded = match mistakes.check(Item::parse.parse2(item.clone())) {
        Some(Item::Function(function)) => {
            instrument(&options, *function, &Generics::default(), &mut mistakes)
        }
        Some(Item::Impl(block)) => instrument_each(&options, block, &mut mistakes),
        None => None,
    };
    let item = expanded.unwrap_or(item);
    quote!(#mistakes #item)
}

fn instrument_each(
    options: &TokenStream,
    block: Impl,
    mistakes: &mut Mistakes,
) -> Option<TokenStream> {
    if let Some(name) = InstrumentOptions::parse(options, mistakes)?.name_key {
        mistakes
            .at(name, "each method needs a name of its own: move `name` to a method's attribute");
        return None;
    }
    let mut members = TokenStream::new();
    for member in &block.members {
        members.extend(match member {
            ImplMember::Method(method)
                if method.signature.constness.is_none() && !method.is_instrumented() =>
            {
                instrument(options, (**method).clone(), &block.generics, mistakes)?
            }
            ImplMember::Method(method) => method.to_token_stream(),
            ImplMember::Other(tokens) => tokens.clone(),
        });
    }
    Some(block.with_members(members))
}

fn instrument(
    options: &TokenStream,
    function: Function,
    outer_generics: &Generics,
    mistakes: &mut Mistakes,
) -> Option<TokenStream> {
    let before = mistakes.count();
    let mut options = InstrumentOptions::parse(options, mistakes)?;
    mistakes.check(check(&function, &options))?;

    let name = &function.signature.ident;
    let mut event = EventModel::new(
        name.unraw().to_string(),
        name.span(),
        std::mem::take(&mut options.event),
        &function.attributes,
    );
    let returns = Returns::of(&function);
    event.own_fields = Some(wrap::own_fields(returns, &options));
    let mut generics = outer_generics.clone();
    generics.params.extend(function.signature.generics.params.iter().cloned());
    let values =
        fields::add_to(&mut event, &options.fields, &function.signature, &generics, mistakes);
    if mistakes.count() > before {
        return None;
    }
    Some(wrap::function(function, returns, &options, &event, &values, &generics))
}

fn check(function: &Function, options: &InstrumentOptions) -> syn::Result<()> {
    if let Some(constness) = function.signature.constness {
        let message = "a `const fn` cannot record events: remove `const`, or the attribute";
        return Err(Error::new(constness.span, message));
    }
    let needs_closure = options.ret.as_ref().or(options.err.as_ref().map(|err| &err.key));
    if let Some(key) = needs_closure
        && function.tracks_caller()
    {
        let message = format!(
            "`{key}` runs the body in a closure, which would hide the caller from \
             `#[track_caller]`: remove one of the two"
        );
        return Err(Error::new(key.span(), message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_that_does_not_parse_is_kept() {
        let statements = quote!(let size = key.; if);
        let body = quote!({ #statements });
        for (options, item) in [
            (quote!(), quote!(fn load(key: &str) #body)),
            (quote!(ret), quote!(fn load(key: &str) #body)),
            (quote!(fields(key)), quote!(async fn load(key: &str) #body)),
            (quote!(), quote!(impl Store { fn load(key: &str) #body })),
        ] {
            let expanded = expand(options, item).to_string();
            assert!(expanded.contains("__TYPE"), "{expanded}");
            assert!(expanded.contains(&statements.to_string()), "{expanded}");
            assert!(!expanded.contains("compile_error"), "{expanded}");
        }
    }
}
