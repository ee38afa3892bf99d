//! Removes generic parameters from the types of fields, or finds them there. An event type's
//! declaration is a `static`, which cannot name such a parameter.

use proc_macro2::{Delimiter, Group, Ident, Literal, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Generics, Type};

/// The type as a `static` can write it: with `'_` for each lifetime parameter, and 0 for a const
/// parameter that is the length of an array. Neither changes how a value is recorded.
pub(crate) fn erased(ty: &Type, generics: &Generics) -> TokenStream {
    without_lengths(elided(ty, generics), generics)
}

/// The type with `'_` for each lifetime parameter.
pub(crate) fn elided(ty: &Type, generics: &Generics) -> TokenStream {
    elide(ty, &|name| generics.lifetimes().any(|each| each.lifetime.ident == *name))
}

/// The type with `'_` for every lifetime, where it is not known which are parameters.
pub(crate) fn without_lifetimes(ty: &Type) -> TokenStream {
    elide(ty, &|_| true)
}

fn elide(ty: &Type, is_elided: &dyn Fn(&Ident) -> bool) -> TokenStream {
    rewrite(ty.to_token_stream(), &|tokens, _| {
        for index in 1..tokens.len() {
            if let [before, TokenTree::Ident(name)] = &mut tokens[index - 1..=index]
                && is_punct(before, '\'')
                && is_elided(name)
            {
                *name = Ident::new("_", name.span());
            }
        }
    })
}

fn without_lengths(ty: TokenStream, generics: &Generics) -> TokenStream {
    rewrite(ty, &|tokens, delimiter| {
        if let (Delimiter::Bracket, [.., semicolon, length]) = (delimiter, tokens)
            && is_punct(semicolon, ';')
            && generics.const_params().any(|each| each.ident == length.to_string())
        {
            *length = Literal::usize_unsuffixed(0).into();
        }
    })
}

/// The first type or const parameter that these tokens of a type mention.
pub(crate) fn parameter_in(ty: TokenStream, generics: &Generics) -> Option<Ident> {
    // A name after `::` or `'` is no parameter, whatever it is spelled like.
    let mut is_qualified = false;
    let is_parameter = |name: &Ident| {
        generics.type_params().any(|each| each.ident == *name)
            || generics.const_params().any(|each| each.ident == *name)
    };
    for token in ty {
        let found = match &token {
            TokenTree::Group(group) => parameter_in(group.stream(), generics),
            TokenTree::Ident(name) if !is_qualified && is_parameter(name) => Some(name.clone()),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
        is_qualified = is_punct(&token, ':') || is_punct(&token, '\'');
    }
    None
}

/// Lets `edit` change the tokens at each level of nesting.
fn rewrite(tokens: TokenStream, edit: &dyn Fn(&mut [TokenTree], Delimiter)) -> TokenStream {
    fn level(group: &Group, edit: &dyn Fn(&mut [TokenTree], Delimiter)) -> Group {
        let mut tokens: Vec<_> = group.stream().into_iter().collect();
        for token in &mut tokens {
            if let TokenTree::Group(inner) = token {
                *inner = level(inner, edit);
            }
        }
        edit(&mut tokens, group.delimiter());
        let mut edited = Group::new(group.delimiter(), tokens.into_iter().collect());
        edited.set_span(group.span());
        edited
    }
    level(&Group::new(Delimiter::None, tokens), edit).stream()
}

fn is_punct(token: &TokenTree, c: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == c)
}
