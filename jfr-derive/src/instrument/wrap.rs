//! The code that goes around a function's body.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Generics, Lit, ReturnType, parse_quote};

use super::arguments::{self, Handover};
use super::fields::Values;
use super::item::{Function, refilled};
use super::options::{Mark, Options};
use super::returns::{self, Returns};
use crate::emit::{self, Capture};
use crate::model::Event;

/// The names of the fields that follow the user's.
pub(super) fn own_fields(returns: Returns, options: &Options) -> Vec<&'static str> {
    let mut names = vec!["outcome"];
    names.extend(options.ret.as_ref().map(|_| "result"));
    names.extend(options.err.as_ref().map(|_| "error"));
    if returns.has_poll_fields() {
        names.extend(["busy", "polls", "longest_poll"]);
    }
    names
}

pub(super) fn function(
    mut function: Function,
    returns: Returns,
    options: &Options,
    event: &Event,
    values: &Values,
    generics: &Generics,
) -> TokenStream {
    let name = function.signature.ident.clone();
    let mut mentions = values.mentions.clone();
    mentions.extend(options.mark.iter().flat_map(|mark| &mark.labels).map(|it| quote!(#it)));
    let (result, error) = (options.ret.is_some(), options.err.is_some());
    let polls = returns.has_poll_fields();
    let extras = quote!(const { __jfr::Extras::new(#result, #error, #polls) });
    let (describe, count) = (describe(options), count(options, name.span()));
    let parts = Parts {
        entry: entry(returns, &extras, event, values, generics),
        endings: quote!(#describe, #count),
        mark: options.mark.as_ref().map(|mark| (mark.is_flow, labels_and_site(mark, &name))),
        opens_scope: options.scope,
        mentions,
    };
    let statements = match returns {
        Returns::Async => parts.async_function(&mut function),
        Returns::AsyncTrait => parts.async_trait_method(&function),
        Returns::ImplFuture => parts.returning_impl_future(&mut function),
        Returns::Named { .. } => {
            parts.returning_named_type(&mut function, &extras, !event.fields.is_empty())
        }
        Returns::Value if result || error => parts.recording_value(&mut function),
        Returns::Value => parts.in_place(&function),
    };
    let import = emit::import(event.options.krate.as_ref());
    function.body = refilled(&function.body, quote!(#import #statements));
    function.into_token_stream()
}

/// What every kind of function is wrapped with. The methods give the new body's statements.
///
/// They avoid `#[allow]`, which is an error where the user forbids that lint.
struct Parts {
    entry: TokenStream,
    /// The two closures that look at the returned value, as arguments.
    endings: TokenStream,
    /// With `flow` or `block`: whether it is a flow, and its labels and site as arguments.
    mark: Option<(bool, TokenStream)>,
    opens_scope: bool,
    /// All that the user wrote for the values of fields and labels.
    mentions: TokenStream,
}

impl Parts {
    /// The body stays where it is, behind a guard.
    fn in_place(&self, function: &Function) -> TokenStream {
        let (guards, entry, body) = (self.guards(), &self.entry, function.body.stream());
        // With a statement of ours in them, the braces are not warned of as needless.
        let body = refilled(&function.body, quote!(let __call = __jfr::Call(__entry); #body));
        quote!(#guards let (__fields, __running); let __entry = #entry; #body)
    }

    /// The body becomes a closure, so that `ret` and `err` see what it returns on every path.
    fn recording_value(&self, function: &mut Function) -> TokenStream {
        let Self { entry, endings, .. } = self;
        let (return_type, guards, closure) = (return_type(), self.guards(), self.closure(function));
        quote! {
            #return_type
            #guards
            let (__fields, __running);
            let __call = __jfr::Call(#entry);
            __call.run(__returns.once(#closure), #endings)
        }
    }

    /// The compiler picks `__timed` by the return type: it continues the call in a boxed future,
    /// and ends it at the return of any other value.
    fn returning_named_type(
        &self,
        function: &mut Function,
        extras: &TokenStream,
        has_fields: bool,
    ) -> TokenStream {
        let Self { entry, endings, .. } = self;
        let (return_type, closure) = (return_type(), self.closure(function));
        let enter_scope = self.enter_scope();
        let scope = if self.opens_scope { quote!(Some(__scope)) } else { quote!(None) };
        let mark = match &self.mark {
            Some((is_flow, arguments)) => quote!(Some(__timed.mark(#is_flow, #arguments))),
            None => quote!(None),
        };
        quote! {
            #return_type
            let __timed = __returns.__jfr_timed();
            #enter_scope
            let __around = __jfr::Surroundings {
                scope: __jfr::#scope,
                mark: __jfr::#mark,
                extras: #extras,
                has_fields: #has_fields,
            };
            let (__fields, __running);
            let __call = __jfr::Call(#entry);
            __timed.run(__around, __call, __returns.once(#closure), #endings)
        }
    }

    fn returning_impl_future(&self, function: &mut Function) -> TokenStream {
        let Self { entry, endings, .. } = self;
        let (enter_scope, closure) = (self.enter_scope(), self.closure(function));
        let begin_mark = self.future_mark().map(|mark| quote!(let __mark = #mark.begin();));
        let future = self.in_mark_and_scope(quote!(__future), &quote!(__scope));
        quote! {
            #enter_scope
            #begin_mark
            let __future = __jfr::AsyncCall::now(#entry).run(#closure, #endings);
            #future
        }
    }

    /// The body is pinned where it is made, and the wrappers hold only a pointer to it. A dev build
    /// would otherwise copy it on the stack for each of them, and each would count toward the
    /// compiler's limit on the depth of a type.
    fn async_function(&self, function: &mut Function) -> TokenStream {
        let Handover { for_fields, for_body } =
            arguments::hand_over(&mut function.signature, &self.mentions);
        let (return_type, entry) = (return_type(), &self.entry);
        let run = run(&for_body, &function.body);
        // Clippy objects to an async block that gives a future, though not to such an `async fn`.
        let allow = returns::may_be_future(&function.signature.output)
            .then(|| quote!(#[allow(clippy::async_yields_async)]));
        let mark = self.future_mark().unwrap_or_else(|| quote!(()));
        let watched = self.watched_from_first_poll(&quote!(__jfr::PinnedBody(__body)));
        quote! {
            #return_type
            let (__mark, __entry);
            #allow
            let mut __body = __jfr::Some({
                #for_fields
                __mark = #mark;
                __entry = #entry;
                async move {
                    // The type is given only after the `return`, which a `!` would make unreachable.
                    let __output = __jfr::ReturnType::INFERRED;
                    if false { if let __jfr::Some(__value) = __output.none() { return __value; } }
                    __output.is(__returns);
                    #run
                }
            });
            // `pin!` would hide the body from attributes below this one, such as `record_errors`.
            // SAFETY: the variable is shadowed here, so nothing can move it any more.
            let __body = unsafe { __jfr::Pin::new_unchecked(&mut __body) };
            #watched.await
        }
    }

    /// The wrappers go inside the box that `#[async_trait]` has put around the body.
    fn async_trait_method(&self, function: &Function) -> TokenStream {
        let entry = &self.entry;
        let mark = self.future_mark().map(|mark| quote!(let __mark = #mark;));
        let body = returns::replace_pinned(&function.body, |it| self.watched_from_first_poll(&it));
        quote!(#mark let __entry = #entry; #body)
    }

    fn watched_from_first_poll(&self, body: &TokenStream) -> TokenStream {
        let endings = &self.endings;
        let watched = quote!(__jfr::AsyncCall::at_first_poll(__entry).watch(#body, #endings));
        self.in_mark_and_scope(watched, &quote!(__jfr::Scope::new()))
    }

    fn in_mark_and_scope(&self, mut future: TokenStream, scope: &TokenStream) -> TokenStream {
        if self.mark.is_some() {
            future = quote!(__mark.wrap(#future));
        }
        if self.opens_scope {
            future = quote!(#scope.wrap(#future));
        }
        future
    }

    fn future_mark(&self) -> Option<TokenStream> {
        let (is_flow, arguments) = self.mark.as_ref()?;
        Some(quote!(__jfr::Mark::new(#is_flow, #arguments)))
    }

    fn enter_scope(&self) -> Option<TokenStream> {
        self.opens_scope.then(|| {
            quote! {
                let __scope = __jfr::Scope::new();
                let __entered = __jfr::Entered::new(__scope);
            }
        })
    }

    /// Keeps the thread in the call's scope, and in its flow or block, until the function returns.
    fn guards(&self) -> TokenStream {
        let enter_scope = self.enter_scope();
        let mark = self.mark.as_ref().map(|(is_flow, arguments)| {
            let begin = if *is_flow { quote!(flow_at) } else { quote!(block_at) };
            quote!(let __mark = __jfr::#begin(#arguments);)
        });
        quote!(#enter_scope #mark)
    }

    /// The body as a closure that owns the arguments.
    fn closure(&self, function: &mut Function) -> TokenStream {
        let handover = arguments::hand_over(&mut function.signature, &self.mentions);
        let run = run(&handover.for_body, &function.body);
        // A body that gives no value is reported at the closure's return type.
        let written = match &function.signature.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => function.signature.ident.span(),
        };
        let inferred = quote_spanned!(written=> _);
        quote!(move || -> #inferred { #run })
    }
}

/// Declares `__returns`, which stands for the function's return type.
fn return_type() -> TokenStream {
    quote! {
        let __returns = __jfr::ReturnType::INFERRED;
        if false { if let __jfr::Some(__value) = __returns.none() { return __value; } }
    }
}

/// The labels of a flow or block, and its site, which is the function's `name`.
fn labels_and_site(mark: &Mark, name: &Ident) -> TokenStream {
    let own_name = name.unraw().to_string();
    let labels = if mark.labels.is_empty() { &vec![parse_quote!(#own_name)] } else { &mark.labels };
    let is_string = |it: &Expr| matches!(it, Expr::Lit(ExprLit { lit: Lit::Str(_), .. }));
    let labels = if labels.iter().all(is_string) {
        quote!(&[#(#labels),*])
    } else {
        // The span puts the error for a type that is no label on its expression.
        let each = labels
            .iter()
            .map(|label| quote_spanned!(Span::call_site().located_at(label.span())=> &(#label)));
        quote!(&__jfr::JoinedLabels(&[#(#each),*]))
    };
    let site = quote_spanned!(name.span()=> __jfr::Location::caller());
    quote!(#labels, const { #site })
}

/// In a match arm, the temporaries of the body's last expression are dropped before the arguments,
/// in every edition. It also needs no `allow`, which would silence the body's own warnings.
fn run(arguments: &TokenStream, body: &Group) -> TokenStream {
    quote!(#arguments match () { () => #body })
}

/// An expression that declares the event type, and evaluates the fields if it is enabled. A future
/// gets them to keep. A sync function keeps them in `__fields`, and lends them to its guard.
fn entry(
    returns: Returns,
    extras: &TokenStream,
    event: &Event,
    values: &Values,
    generics: &Generics,
) -> TokenStream {
    // A future that is returned may outlive what the arguments borrow.
    let may_outlive = matches!(returns, Returns::AsyncTrait | Returns::ImplFuture);
    let encode_now = values.any_fleeting || may_outlive && values.any_borrowed;
    let is_future = may_outlive || returns == Returns::Async;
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
    let entered = if is_future {
        quote!(__jfr::Some(__jfr::Entry { slot: &__TYPE.slot, extras: #extras, fields: #fields }))
    } else {
        quote! {
            __fields = #fields;
            __running = __jfr::Running::begin(&__TYPE.slot, #extras, &__fields);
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
