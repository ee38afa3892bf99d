//! A function's arguments: finding one, and handing all of them to a closure or an async block.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, Pat, PatIdent, ReceiverKind, Signature, Token, Type, parse_quote};

pub(super) struct Argument<'a> {
    /// The written type. It is `None` for `self`, and for a variable inside a pattern.
    pub(super) ty: Option<&'a Type>,
    /// The argument's `#[cfg]` attributes.
    pub(super) conditions: TokenStream,
}

/// The arguments of this name. There can be several, each under its own `#[cfg]`.
pub(super) fn find<'a>(signature: &'a Signature, name: &Ident) -> Vec<Argument<'a>> {
    let mut found = Vec::new();
    for input in &signature.inputs {
        match input {
            FnArg::Receiver(receiver) if name == "self" => {
                found.push(Argument { ty: None, conditions: conditions(&receiver.attrs) });
            }
            FnArg::Receiver(_) => {}
            FnArg::Typed(typed) => {
                let is_named = |ident: &Ident| ident.unraw() == name.unraw();
                let is_whole = matches!(&*typed.pat, Pat::Ident(it) if is_named(&it.ident));
                if is_whole || bindings(&mut typed.pat.clone()).iter().any(|it| is_named(&it.name))
                {
                    let ty = is_whole.then_some(&*typed.ty);
                    found.push(Argument { ty, conditions: conditions(&typed.attrs) });
                }
            }
        }
    }
    found
}

/// The `#[cfg]` attributes among these.
pub(super) fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|each| each.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

/// Statements that move the arguments into a closure or an async block by declaring them again, as
/// the compiler does for an `async fn`. The arguments are then dropped in their usual order, and an
/// unused one still gets its warning.
#[derive(Default)]
pub(super) struct Rebinding {
    /// The statements for the block that evaluates the fields. Without them, an argument that a
    /// field has borrowed would take room in the future even after it has moved.
    pub(super) for_fields: TokenStream,
    /// The statements that go before the function's body.
    pub(super) for_body: TokenStream,
}

/// Builds the statements, and changes the patterns in `signature` to suit them. `mentions` holds
/// the expressions of the fields and labels.
pub(super) fn rebind(signature: &mut Signature, mentions: &TokenStream) -> Rebinding {
    let is_mentioned = |name: &Ident| uses(mentions.clone(), &name.unraw().to_string());
    let mut rebinding = Rebinding::default();
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        let typed = match input {
            FnArg::Typed(typed) => typed,
            FnArg::Receiver(receiver) => {
                // `self` cannot be declared again, so it is only captured. A captured value is
                // dropped last, as `self` would be.
                if !matches!(receiver.kind, ReceiverKind::Reference(..)) {
                    let this = receiver.self_token;
                    let conditions = conditions(&receiver.attrs);
                    rebinding.for_body.extend(quote!(#conditions let _ = &#this;));
                }
                continue;
            }
        };
        let attributes = &typed.attrs;
        let conditions = conditions(attributes);
        let lints = attributes.iter().filter(|each| !each.path().is_ident("cfg"));
        let lints = quote!(#(#lints)*);
        let is_one_name =
            matches!(&*typed.pat, Pat::Ident(PatIdent { by_ref: None, subpat: None, .. }));
        let mut immutable = (*typed.pat).clone();
        let bound = bindings(&mut immutable);
        if is_one_name && bound.len() == 1 || bound.iter().any(|each| is_mentioned(&each.name)) {
            *typed.pat = immutable;
            for Binding { mutability, name } in &bound {
                // An `allow` is an error where its lint is forbidden, so only names that need one
                // get it.
                let allow = name.to_string().starts_with('_').then(|| {
                    quote!(#[allow(clippy::used_underscore_binding, clippy::no_effect_underscore_binding)])
                });
                let again = quote!(#conditions #allow let);
                rebinding.for_body.extend(quote!(#lints #again #mutability #name = #name;));
                if is_mentioned(name) {
                    rebinding.for_fields.extend(quote!(#again #name = #name;));
                    // A recorded argument counts as used, even if the body does not use it.
                    rebinding.for_body.extend(quote!(#again _ = #name;));
                }
            }
        } else {
            let whole = format_ident!("__argument{index}");
            let pattern = std::mem::replace(&mut *typed.pat, parse_quote!(#whole));
            rebinding.for_body.extend(quote! {
                #conditions let mut #whole = #whole;
                #conditions #lints let #pattern = #whole;
            });
        }
        typed.attrs.retain(|each| each.path().is_ident("cfg"));
    }
    rebinding
}

/// Whether the name is among the tokens, or a format string captures it.
fn uses(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => uses(group.stream(), name),
        TokenTree::Ident(word) => word.unraw() == name,
        TokenTree::Literal(literal) => {
            let text = literal.to_string();
            text.split('{').skip(1).any(|rest| rest.split(['}', ':']).next() == Some(name))
        }
        TokenTree::Punct(_) => false,
    })
}

struct Binding {
    mutability: Option<Token![mut]>,
    name: Ident,
}

/// The variables that a pattern declares. Each one's `mut` is taken out of the pattern.
fn bindings(pattern: &mut Pat) -> Vec<Binding> {
    let mut found = Vec::new();
    let parts: Vec<&mut Pat> = match pattern {
        Pat::Ident(PatIdent { by_ref, mutability, ident, subpat, .. }) => {
            // By convention, a name with a capital is a unit struct.
            if !ident.unraw().to_string().starts_with(char::is_uppercase) {
                let mutability = if by_ref.is_none() { mutability.take() } else { None };
                found.push(Binding { mutability, name: ident.clone() });
            }
            subpat.iter_mut().map(|(_, inner)| &mut **inner).collect()
        }
        Pat::Or(or) => {
            // Every case declares the same variables, and must lose its `mut`.
            for case in &mut or.cases {
                found = bindings(case);
            }
            vec![]
        }
        Pat::Paren(inner) => vec![&mut inner.pat],
        Pat::Reference(inner) => vec![&mut inner.pat],
        Pat::Slice(slice) => slice.elems.iter_mut().collect(),
        Pat::Struct(fields) => fields.fields.iter_mut().map(|field| &mut *field.pat).collect(),
        Pat::Tuple(tuple) => tuple.elems.iter_mut().collect(),
        Pat::TupleStruct(tuple) => tuple.elems.iter_mut().collect(),
        _ => vec![],
    };
    found.extend(parts.into_iter().flat_map(bindings));
    found
}
