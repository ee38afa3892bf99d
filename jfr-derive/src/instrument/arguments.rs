//! A function's arguments: finding one, and handing all of them to a closure or an async block.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, Pat, PatIdent, ReceiverKind, Signature, Type, parse_quote};

use super::fields::first_word;

pub(super) enum Argument<'a> {
    Typed(&'a Type),
    /// `self`, or a part of a pattern.
    Untyped,
}

pub(super) fn find<'a>(signature: &'a Signature, name: &Ident) -> Option<Argument<'a>> {
    signature.inputs.iter().find_map(|input| match input {
        FnArg::Receiver(_) => (name == "self").then_some(Argument::Untyped),
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(binding) if binding.ident.unraw() == name.unraw() => {
                Some(Argument::Typed(&typed.ty))
            }
            pattern => {
                let binds = bindings(&mut pattern.clone())
                    .iter()
                    .any(|each| each.ident.unraw() == name.unraw());
                binds.then_some(Argument::Untyped)
            }
        },
    })
}

/// Statements that declare the arguments again, as the compiler does for an `async fn`. So they are
/// dropped where and in the order that they would be, and an unused one still gets its warning.
#[derive(Default)]
pub(super) struct Handover {
    /// For the scope in which the fields are evaluated. An argument that has been borrowed would
    /// else take room in a future for good, even after it has moved.
    pub(super) for_fields: TokenStream,
    pub(super) for_body: TokenStream,
}

/// Changes the patterns in `signature` to suit the statements. `mentions` is what the fields use.
pub(super) fn hand_over(signature: &mut Signature, mentions: &TokenStream) -> Handover {
    let is_mentioned =
        |name: &Ident| first_word(mentions.clone(), &|word| name.unraw() == word).is_some();
    let mut handover = Handover::default();
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        let typed = match input {
            FnArg::Typed(typed) => typed,
            FnArg::Receiver(receiver) => {
                // It cannot be declared again. What is captured is dropped last, as `self` is.
                if !matches!(receiver.kind, ReceiverKind::Reference(..)) {
                    let this = receiver.self_token;
                    handover.for_body.extend(quote!(let _ = &#this;));
                }
                continue;
            }
        };
        let attributes = &typed.attrs;
        let conditions = attributes.iter().filter(|each| each.path().is_ident("cfg"));
        let again = quote! {
            #(#conditions)*
            #[allow(clippy::used_underscore_binding, clippy::no_effect_underscore_binding)]
            let
        };
        let lints = attributes.iter().filter(|each| !each.path().is_ident("cfg"));
        let lints = quote!(#(#lints)*);
        let is_one_name =
            matches!(&*typed.pat, Pat::Ident(PatIdent { by_ref: None, subpat: None, .. }));
        let mut bound = bindings(&mut typed.pat);
        if is_one_name && bound.len() == 1 || bound.iter().any(|each| is_mentioned(&each.ident)) {
            for binding in &mut bound {
                let mutability =
                    if binding.by_ref.is_none() { binding.mutability.take() } else { None };
                let name = &binding.ident;
                if is_mentioned(name) {
                    handover.for_fields.extend(quote!(#again #name = #name;));
                }
                handover.for_body.extend(quote!(#lints #again #mutability #name = #name;));
            }
        } else {
            let whole = format_ident!("__argument{index}");
            let pattern = std::mem::replace(&mut *typed.pat, parse_quote!(#whole));
            handover.for_body.extend(quote! {
                #[allow(unused_mut)] #again mut #whole = #whole;
                #lints #again #pattern = #whole;
            });
        }
        typed.attrs.retain(|each| each.path().is_ident("cfg"));
    }
    handover
}

fn bindings(pattern: &mut Pat) -> Vec<&mut PatIdent> {
    let parts: Vec<&mut Pat> = match pattern {
        // By convention, a name with a capital is a unit struct.
        Pat::Ident(binding)
            if binding.ident.unraw().to_string().starts_with(char::is_uppercase) =>
        {
            vec![]
        }
        Pat::Ident(binding) => return vec![binding],
        Pat::Or(or) => or.cases.iter_mut().take(1).collect(),
        Pat::Paren(inner) => vec![&mut inner.pat],
        Pat::Reference(inner) => vec![&mut inner.pat],
        Pat::Slice(slice) => slice.elems.iter_mut().collect(),
        Pat::Struct(fields) => fields.fields.iter_mut().map(|field| &mut *field.pat).collect(),
        Pat::Tuple(tuple) => tuple.elems.iter_mut().collect(),
        Pat::TupleStruct(tuple) => tuple.elems.iter_mut().collect(),
        _ => vec![],
    };
    parts.into_iter().flat_map(bindings).collect()
}
