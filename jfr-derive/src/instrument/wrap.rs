//! The code that goes around a function's body.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, ReturnType};

use super::arguments::{self, Handover};
use super::fields::Values;
use super::item::{Function, refilled};
use super::options::{Mark, Options};
use crate::emit::{self, Capture};
use crate::model::Event;

/// The names of the fields that follow the user's.
pub(super) fn own_fields(function: &Function, options: &Options) -> Vec<&'static str> {
    let mut names = vec!["outcome"];
    names.extend(options.ret.as_ref().map(|_| "result"));
    names.extend(options.err.as_ref().map(|_| "error"));
    if function.signature.asyncness.is_some() || returns_async_block(function) {
        names.extend(["busy", "polls", "longest_poll"]);
    }
    names
}

fn returns_async_block(function: &Function) -> bool {
    function.signature.asyncness.is_none()
        && wrap_last_async_block(&function.body, &|block| block).is_some()
}

pub(super) fn function(
    mut function: Function,
    options: &Options,
    event: &Event,
    values: &Values,
    generics: &Generics,
) -> TokenStream {
    let is_async = function.signature.asyncness.is_some();
    let returns_block = returns_async_block(&function);
    // A future that is returned may outlive what the arguments borrow.
    let encode_now = values.any_fleeting || returns_block && values.any_borrowed;
    let entry = entry(options, event, values, generics, encode_now, is_async || returns_block);
    let (describe, count) = (describe(options), count(options, function.signature.ident.span()));
    let name = &function.signature.ident.clone();
    let watch = |future: TokenStream| {
        let watched = quote!(__jfr::watch(__entry, #future, #describe, #count));
        let watched = mark(options, name, Some(&watched)).unwrap_or(watched);
        if options.scope { quote!(__jfr::Scope::new().wrap(#watched)) } else { watched }
    };
    let enter_scope =
        options.scope.then(|| quote!(let __scope = __jfr::Entered::new(__jfr::Scope::new());));
    let guard = mark(options, name, None).map(|begin| quote!(let __mark = #begin;));
    let enter = quote! {
        #enter_scope
        #guard
        let (__fields, __running);
        let __call = __jfr::Call(#entry);
    };
    // For a function that returns `!`.
    let may_diverge = quote!(#[allow(unreachable_code, clippy::diverging_sub_expression)]);
    let infer = quote!(#may_diverge if false { return __returns.value(); });
    let return_type = quote!(let __returns = __jfr::ReturnType::INFERRED; #infer);
    let body = function.body.clone();
    let statements = if returns_block {
        let body = wrap_last_async_block(&body, &watch);
        quote!(let __entry = #entry; #[allow(unused_braces)] #body)
    } else if is_async {
        let Handover { for_fields, for_body } =
            arguments::hand_over(&mut function.signature, &values.mentions);
        let run = run(&for_body, &body);
        let watched = watch(quote!(async move { #infer #run }));
        quote! {
            #return_type
            let __future = { #for_fields let __entry = #entry; #watched };
            __future.await
        }
    } else if options.ret.is_some() || options.err.is_some() {
        let Handover { for_body, .. } =
            arguments::hand_over(&mut function.signature, &values.mentions);
        let run = run(&for_body, &body);
        // A body that gives no value is reported at the closure's return type.
        let written = match &function.signature.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => function.signature.ident.span(),
        };
        let inferred = quote_spanned!(written=> _);
        quote! {
            #return_type
            #enter
            let __value = __returns.once(move || -> #inferred { #run })();
            #may_diverge
            {
                __call.returned(&__value, #describe, #count);
                __value
            }
        }
    } else {
        quote!(#enter #[allow(unused_braces)] #body)
    };
    let import = emit::import(event.options.krate.as_ref());
    function.body = refilled(&body, quote!(#import #statements));
    function.into_token_stream()
}

/// With `flow` or `block`: the call that marks `future`, or that begins a guard. The site is the
/// function's `name`.
fn mark(options: &Options, name: &Ident, future: Option<&TokenStream>) -> Option<TokenStream> {
    let Mark { is_flow, labels } = options.mark.as_ref()?;
    let labels = if labels.is_empty() { &vec![name.unraw().to_string()] } else { labels };
    let site = quote_spanned!(name.span()=> __jfr::Location::caller());
    let arguments = quote!(&[#(#labels),*], const { #site });
    Some(match (future, is_flow) {
        (Some(future), _) => quote!(__jfr::marked(#future, #is_flow, #arguments)),
        (None, true) => quote!(__jfr::flow_at(#arguments)),
        (None, false) => quote!(__jfr::block_at(#arguments)),
    })
}

/// In a match arm, the temporaries of the body's last expression are dropped before the arguments,
/// in every edition. It also needs no `allow`, which would silence the body's own warnings.
fn run(arguments: &TokenStream, body: &Group) -> TokenStream {
    quote!(#arguments match () { () => #body })
}

/// An expression that declares the event type, and evaluates the fields if it is enabled. A future
/// gets them to keep. A sync function keeps them in `__fields`, and lends them to its guard.
fn entry(
    options: &Options,
    event: &Event,
    values: &Values,
    generics: &Generics,
    encode_now: bool,
    is_future: bool,
) -> TokenStream {
    let slot = emit::slot(event, generics);
    let give_up = quote!(break '__entry __jfr::None);
    let capture = if encode_now { Capture::Borrow } else { Capture::Copy };
    let (statements, encode) = emit::encoder(event, generics, capture, &give_up);
    let fields = match capture {
        Capture::Copy => encode,
        Capture::Borrow => quote!({
            let __jfr::Some(__encoded) = __jfr::Encoded::new(&#encode) else { #give_up };
            move |__out: &mut __jfr::Encoder<'_>| __encoded.write(__out)
        }),
    };
    let evaluate = &values.statements;
    let (result, error) = (options.ret.is_some(), options.err.is_some());
    let texts = quote!(__jfr::Texts { result: #result, error: #error });
    let entered = if is_future {
        quote!(__jfr::Some(__jfr::Entry { slot: &__TYPE.slot, texts: #texts, fields: #fields }))
    } else {
        quote! {
            __fields = #fields;
            __running = __jfr::Running::begin(&__TYPE.slot, #texts, &__fields);
            __jfr::Some(&__running)
        }
    };
    quote!('__entry: {
        #slot
        if !__TYPE.slot.is_enabled() { #give_up }
        #evaluate
        #statements
        #entered
    })
}

/// A closure that says how a call ended, given what it returned. Its spans put the error for a type
/// that does not suit an option on that option.
fn describe(options: &Options) -> TokenStream {
    if options.ret.is_none() && options.err.is_none() {
        return quote!(__jfr::Ending::unrecorded);
    }
    let at = |span: Span| Span::call_site().located_at(span);
    let success = match &options.ret {
        Some(key) => {
            quote_spanned!(at(key.span())=> __jfr::Ending::result(__jfr::Returned::text(__value)))
        }
        None => quote!(__jfr::Ending::ok()),
    };
    let Some((span, format)) = error_format(options) else { return quote!(|__value| #success) };
    quote_spanned! {span=>
        |__value| match __jfr::Fallible::parts(__value) {
            __jfr::Ok(__value) => #success,
            __jfr::Err(__error) => __jfr::Ending::error(__jfr::#format::text(__error)),
        }
    }
}

/// A closure that gives the error profiler what a call returned. The site is the function's `name`.
fn count(options: &Options, name: Span) -> TokenStream {
    let Some((span, format)) = error_format(options) else { return quote!(__jfr::uncounted) };
    let caller = quote_spanned!(name=> __jfr::Location::caller());
    quote_spanned! {span=>
        |__value| match __jfr::Fallible::parts(__value) {
            __jfr::Ok(_) => __jfr::None,
            __jfr::Err(__error) => __jfr::#format::count(__error, const { #caller }),
        }
    }
}

/// With `err`: its span, and the trait that formats an error.
fn error_format(options: &Options) -> Option<(Span, Ident)> {
    let err = options.err.as_ref()?;
    let span = Span::call_site().located_at(err.key.span());
    Some((span, Ident::new(if err.uses_debug { "Returned" } else { "Failure" }, span)))
}

/// Replaces the async block with which a body ends: bare, or in the `Box::pin` that `async-trait`
/// and hand-written futures put around it.
fn wrap_last_async_block(body: &Group, wrap: &dyn Fn(TokenStream) -> TokenStream) -> Option<Group> {
    let mut tokens: Vec<_> = body.stream().into_iter().collect();
    let is_word =
        |token: &TokenTree, word: &str| matches!(token, TokenTree::Ident(ident) if ident == word);
    let TokenTree::Group(last) = tokens.pop()? else { return None };
    let wrapped = match (last.delimiter(), tokens.as_slice()) {
        (Delimiter::None, _) => wrap_last_async_block(&last, wrap)?.into_token_stream(),
        (Delimiter::Parenthesis, [.., boxed, _, _, pin])
            if is_word(boxed, "Box") && is_word(pin, "pin") =>
        {
            let mut argument: Vec<_> = last.stream().into_iter().collect();
            argument
                .pop_if(|token| matches!(token, TokenTree::Punct(comma) if comma.as_char() == ','));
            wrap_last_async_block(&refilled(&last, argument.into_iter().collect()), wrap)?
                .into_token_stream()
        }
        (Delimiter::Brace, _) => {
            let mode = tokens.pop_if(|token| is_word(token, "move"));
            let keyword = tokens.pop_if(|token| is_word(token, "async"))?;
            let begins_expression = match tokens.last() {
                Some(TokenTree::Punct(punct)) => punct.as_char() == ';',
                Some(TokenTree::Group(group)) => {
                    matches!(group.delimiter(), Delimiter::Brace | Delimiter::None)
                }
                Some(_) => false,
                None => true,
            };
            begins_expression.then(|| wrap(quote!(#keyword #mode #last)))?
        }
        _ => return None,
    };
    Some(refilled(body, quote!(#(#tokens)* #wrapped)))
}
