//! `#[instrument]`.
//!
//! The body is never parsed, only wrapped. So the compiler reports its errors as it would without
//! the attribute, and an editor can complete code in it.

mod arguments;
mod fields;
mod item;
mod options;
mod returns;
mod wrap;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Generics};

use self::item::{Function, Impl, Item, Member};
use self::options::Options;
use self::returns::Returns;
use crate::mistakes::Mistakes;
use crate::model::Event;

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
    if let Some(name) = Options::parse(options, mistakes)?.name_key {
        mistakes
            .at(name, "each method needs a name of its own: move `name` to a method's attribute");
        return None;
    }
    let mut members = TokenStream::new();
    for member in &block.members {
        members.extend(match member {
            Member::Method(method)
                if method.signature.constness.is_none() && !method.is_instrumented() =>
            {
                instrument(options, (**method).clone(), &block.generics, mistakes)?
            }
            Member::Method(method) => method.to_token_stream(),
            Member::Other(tokens) => tokens.clone(),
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
    let mut options = Options::parse(options, mistakes)?;
    mistakes.check(check(&function, &options))?;

    let name = &function.signature.ident;
    let mut event = Event::new(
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
    (mistakes.count() == before)
        .then(|| wrap::function(function, returns, &options, &event, &values, &generics))
}

fn check(function: &Function, options: &Options) -> syn::Result<()> {
    let refuse = |span: Span, message: &str| Err(Error::new(span, message));
    if let Some(constness) = function.signature.constness {
        return refuse(
            constness.span,
            "a `const fn` cannot record events: remove `const`, or the attribute",
        );
    }
    match options.ret.as_ref().or(options.err.as_ref().map(|err| &err.key)) {
        Some(key)
            if function.attributes.iter().any(|each| each.path().is_ident("track_caller")) =>
        {
            refuse(
                key.span(),
                &format!(
                    "`{key}` runs the body in a closure, which would hide the caller from \
                 `#[track_caller]`: remove one of the two"
                ),
            )
        }
        _ => Ok(()),
    }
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
