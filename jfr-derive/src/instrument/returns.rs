//! What a function's signature says about whether it returns a future.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ReturnType, Type, TypeImplTrait, TypeParamBound};

use super::item::{Function, same_brackets_around};
use crate::plain::PRIMITIVES;

/// Common types that do not implement `Future`. A macro sees only names, and trusts these.
const NOT_FUTURES: [&str; 7] = ["Arc", "Option", "Poll", "Rc", "Result", "String", "Vec"];

/// The traits that our wrapper around a future implements if that future does.
const WRAPPER_TRAITS: [&str; 6] = ["Future", "IntoFuture", "Send", "Sized", "Sync", "Unpin"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Returns {
    /// An `async fn`.
    Async,
    /// An `async fn` whose body `#[async_trait]` has boxed. It is timed like any `async fn`.
    AsyncTrait,
    /// An `impl Future`.
    ImplFuture,
    /// A type that may be a `Pin<Box<dyn Future>>`. Only the compiler can tell.
    ///
    /// The event's fields are in a `static`, which cannot name the type. So whether it has `busy`,
    /// `polls` and `longest_poll` goes by how the function is written.
    Named { looks_like_future: bool },
    /// Anything else. The call ends at the return.
    Value,
}

impl Returns {
    pub(super) fn of(function: &Function) -> Self {
        let signature = &function.signature;
        if signature.asyncness.is_some() {
            return Self::Async;
        }
        let ends_with = |name| last_call(&function.body).is_some_and(|called| called == name);
        if signature.generics.lifetimes().any(|each| each.lifetime.ident == "async_trait")
            && ends_with("pin")
        {
            return Self::AsyncTrait;
        }
        let ReturnType::Type(_, ty) = &signature.output else { return Self::Value };
        // Wrapping a returned future puts the body in a closure, which would hide the caller.
        if function.tracks_caller() {
            return Self::Value;
        }
        let ends_by_boxing = ["pin", "boxed", "boxed_local"].into_iter().any(ends_with);
        Self::of_type(ty, ends_by_boxing)
    }

    fn of_type(ty: &Type, ends_by_boxing: bool) -> Self {
        match ty {
            Type::Group(inner) => Self::of_type(&inner.elem, ends_by_boxing),
            Type::Paren(inner) => Self::of_type(&inner.elem, ends_by_boxing),
            Type::ImplTrait(bounds) if is_plain_future(bounds) => Self::ImplFuture,
            Type::Macro(_) => Self::Named { looks_like_future: ends_by_boxing },
            Type::Path(path) => {
                let Some(last) = path.path.segments.last() else { return Self::Value };
                let name = last.ident.to_string();
                let words = words(ty.to_token_stream());
                let has = |word: &str| words.iter().any(|each| each == word);
                // In `Pin<Box<impl Future>>`, or an alias of it, the compiler would take the unknown
                // type for a `dyn`. In `BoxFuture<impl Debug>` it is only the output.
                let hides_impl = has("impl") && !has("dyn") && !name.contains("Fut");
                // A `Box` or `Self` may be a future, but is not taken for a `Pin<Box<dyn Future>>`.
                if hides_impl || is_never_future(&name) || name == "Box" || name == "Self" {
                    return Self::Value;
                }
                let looks_like_future = if name == "Pin" {
                    words.iter().any(|word| word.contains("Fut"))
                } else {
                    name.contains("Fut") || ends_by_boxing && !name.contains("Stream")
                };
                Self::Named { looks_like_future }
            }
            _ => Self::Value,
        }
    }

    /// Whether the event has `busy`, `polls` and `longest_poll`.
    pub(super) fn has_poll_fields(self) -> bool {
        !matches!(self, Self::Value | Self::Named { looks_like_future: false })
    }
}

/// Whether a return type could implement `Future`, as far as its spelling shows.
pub(super) fn may_be_future(output: &ReturnType) -> bool {
    let ReturnType::Type(_, ty) = output else { return false };
    words(ty.to_token_stream()).first().is_some_and(|name| !is_never_future(name))
}

fn is_never_future(type_name: &str) -> bool {
    NOT_FUTURES.contains(&type_name) || PRIMITIVES.contains(&type_name)
}

/// Whether the bounds include `Future`, and no trait that our wrapper lacks, such as `Clone`.
fn is_plain_future(ty: &TypeImplTrait) -> bool {
    let mut traits = Vec::new();
    for bound in &ty.bounds {
        if let TypeParamBound::Trait(bound) = bound {
            traits.extend(bound.path.segments.last().map(|last| last.ident.to_string()));
        }
    }
    traits.iter().any(|name| name == "Future")
        && traits.iter().all(|name| WRAPPER_TRAITS.contains(&name.as_str()))
}

/// The identifiers among these tokens, at any depth.
fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(word) => vec![word.to_string()],
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

/// The name of the function or method whose call ends the body, if one does.
fn last_call(body: &Group) -> Option<String> {
    let tokens: Vec<_> = body.stream().into_iter().collect();
    match tokens.as_slice() {
        [.., TokenTree::Group(last)] if last.delimiter() == Delimiter::None => last_call(last),
        [.., TokenTree::Ident(name), TokenTree::Group(last)]
            if last.delimiter() == Delimiter::Parenthesis =>
        {
            Some(name.to_string())
        }
        _ => None,
    }
}

/// The statements of a body that ends in `Box::pin(future)`, with `wrap(future)` in its place.
pub(super) fn replace_pinned(
    body: &Group,
    wrap: impl FnOnce(TokenStream) -> TokenStream,
) -> TokenStream {
    let mut tokens: Vec<_> = body.stream().into_iter().collect();
    let Some(TokenTree::Group(last)) = tokens.pop() else { return body.stream() };
    let inside = match last.delimiter() {
        Delimiter::None => replace_pinned(&last, wrap),
        _ => wrap(last.stream()),
    };
    let last = same_brackets_around(&last, inside);
    quote!(#(#tokens)* #last)
}
