//! Generates the code for an event type: its description as constant data, and one call that
//! encodes each field.
//!
//! The code names the runtime as `__jfr`, so it must follow an [`import`].

use jfr_annotations::Unit;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, Path};

use crate::attribute::{Form, Measure};
use crate::generics;
use crate::model::{EventModel, FieldModel};

/// Hides a derive's items from the user's module.
pub(crate) fn block(input: &DeriveInput, krate: Option<&Path>, items: &TokenStream) -> TokenStream {
    let import = import(krate);
    // The items repeat the fields' types. An `allow` is an error where the lint is forbidden, so
    // there is one only if the user has written one.
    let allow = allows_deprecated(input.to_token_stream()).then(|| quote!(#[allow(deprecated)]));
    quote! {
        #allow
        const _: () = {
            #import
            #items
        };
    }
}

/// Whether `allow(deprecated)` or `expect(deprecated)` is among the tokens, at any depth.
fn allows_deprecated(tokens: TokenStream) -> bool {
    let is_word = |token: &TokenTree, word| matches!(token, TokenTree::Ident(it) if it == word);
    let mut follows_allow = false;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let names_lint = group.stream().into_iter().any(|it| is_word(&it, "deprecated"));
            if follows_allow && names_lint || allows_deprecated(group.stream()) {
                return true;
            }
        }
        follows_allow = is_word(&token, "allow") || is_word(&token, "expect");
    }
    false
}

/// The name of a type, field or variant as a derive's own token. The compiler does not warn that
/// such a name is deprecated.
pub(crate) fn derived(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(Span::call_site().located_at(name.span()));
    name
}

/// Makes `__jfr` name the runtime.
pub(crate) fn import(krate: Option<&Path>) -> TokenStream {
    let krate = krate.map_or_else(|| quote!(::jfr), |path| quote!(#path));
    quote!(use #krate::__private as __jfr;)
}

/// Declares `static __TYPE`, which holds the type's description and its state.
pub(crate) fn slot(event: &EventModel, generics: &Generics) -> TokenStream {
    let options = &event.options;
    let path = format!("::{}", event.path);
    let mut inner_item = TokenStream::new();
    let name = match &options.name {
        Some(name) => quote!(Given(#name)),
        None if event.own_fields.is_some() => {
            inner_item = quote!(
                struct __Inner;
            );
            quote!(Function {
                module: ::core::module_path!(),
                inner_item: __jfr::type_name::<__Inner>,
            })
        }
        None => quote!(Path(::core::concat!(::core::module_path!(), #path))),
    };
    let label = optional(options.label.as_deref());
    let description = optional(options.description.as_deref());
    let categories = &options.categories;
    let experimental = options.experimental;
    let fields = event.fields.iter().map(|field| declaration(field, generics));
    let own_fields =
        event.own_fields.iter().flatten().map(|name| format_ident!("{}", name.to_uppercase()));
    let settings = options.settings.iter().map(|(name, value)| quote!((#name, #value)));
    let location = quote_spanned!(event.span=> ::core::file!(), ::core::line!(), ::core::column!());
    let clashes = clashes(&event.fields);
    quote! {
        #clashes
        #inner_item
        static __TYPE: __jfr::TypeStatic = __jfr::TypeStatic {
            declaration: __jfr::Declaration {
                name: __jfr::TypeName::#name,
                label: #label,
                description: #description,
                categories: &[#(#categories),*],
                experimental: #experimental,
                fields: &[#(#fields,)* #(__jfr::own_fields::#own_fields),*],
                settings: &[#(#settings),*],
                location: (#location),
            },
            slot: __jfr::TypeSlot::new(&__TYPE.declaration),
        };
        __jfr::list_type!(__TYPE.slot);
    }
}

/// An error for each two fields of one name, in a build where the conditions of both hold.
fn clashes(fields: &[FieldModel]) -> TokenStream {
    let mut errors = TokenStream::new();
    for (index, FieldModel { name, span, conditions, .. }) in fields.iter().enumerate() {
        for earlier in fields[..index].iter().filter(|earlier| earlier.name == *name) {
            let message = format!("an earlier field is recorded as `{name}` in this build");
            let error = quote_spanned!(*span=> ::core::compile_error!(#message););
            let earlier_conditions = &earlier.conditions;
            errors.extend(quote!(#earlier_conditions #conditions #error));
        }
    }
    errors
}

fn declaration(field: &FieldModel, generics: &Generics) -> TokenStream {
    let ty = as_field(&generics::erased(&field.ty, generics));
    let shape = match &field.options.form {
        Form::Plain => quote!(#ty::__SHAPE),
        Form::Measured(Measure { unit, key }) => {
            // Only the compiler knows whether the type is a number. If it is not, this call
            // fails, and its span puts the error on the attribute.
            let unit = unit_path(*unit);
            let private = runtime_name_at(key.span());
            quote_spanned!(private.span()=> #private::measured(#ty::__SHAPE, #unit))
        }
        Form::Display | Form::Debug => quote!(__jfr::Shape::TEXT),
    };
    let name = &field.name;
    let label = optional(field.options.label.as_deref());
    let description = optional(field.options.description.as_deref());
    let contextual = field.options.contextual;
    let conditions = &field.conditions;
    quote!(#conditions #shape.field(#name, #label, #description, #contextual))
}

/// How the fields' values get into the closure that encodes them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FieldCapture {
    /// The closure borrows the values.
    Borrow,
    /// The closure holds copies. Every field must be [cheap to copy](FieldModel::copyable).
    Copy,
}

/// Statements that get the fields' values, and a closure that encodes them. If a value's formatting
/// panics, the statements do as `give_up` says.
pub(crate) fn encoder(
    event: &EventModel,
    generics: &Generics,
    capture: FieldCapture,
    give_up: &TokenStream,
) -> (TokenStream, TokenStream) {
    let mut statements = TokenStream::new();
    let mut encodes = TokenStream::new();
    for (index, FieldModel { ty, value, options, conditions, .. }) in
        event.fields.iter().enumerate()
    {
        let local = format_ident!("__field{index}");
        let field = as_field(&generics::elided(ty, generics));
        let value = match capture {
            FieldCapture::Borrow => value.clone(),
            FieldCapture::Copy => {
                statements.extend(quote!(#conditions let #local = *#value;));
                quote_spanned!(Span::call_site().located_at(ty.span())=> &#local)
            }
        };
        let format = match &options.form {
            Form::Display => quote!(<#ty as __jfr::DisplayField>),
            Form::Debug => quote!(<#ty as __jfr::DebugField>),
            Form::Measured(Measure {
                unit: unit @ (Unit::Timespan(_) | Unit::Timestamp(_)),
                ..
            }) => {
                let unit = unit_path(*unit);
                encodes.extend(
                    quote!(#conditions __out.long(__jfr::time(#field::__integer(#value), #unit));),
                );
                continue;
            }
            Form::Plain | Form::Measured(_) => {
                encodes.extend(quote!(#conditions #field::__encode(#value, __out);));
                continue;
            }
        };
        // The user's own code runs before the commit, never inside it.
        statements.extend(
            quote!(#conditions let __jfr::Some(#local) = #format::text(#value) else { #give_up };),
        );
        encodes.extend(quote!(#conditions __out.string(&#local);));
    }
    let mode = (capture == FieldCapture::Copy).then(|| quote!(move));
    (statements, quote!(#mode |__out: &mut __jfr::Encoder<'_>| { #encodes }))
}

/// Every use of a field's type is spelled like this, so that the errors for one that cannot be
/// recorded are identical, and the compiler shows only one.
pub(crate) fn as_field(ty: &TokenStream) -> TokenStream {
    quote!(<#ty as __jfr::Field>)
}

/// The identifier `__jfr`, for an error that is to be shown at `span`.
fn runtime_name_at(span: Span) -> Ident {
    Ident::new("__jfr", Span::call_site().located_at(span))
}

fn unit_path(unit: Unit) -> TokenStream {
    let variant = |name: String| Ident::new(&name, Span::call_site());
    let (name, step) = match unit {
        Unit::Timespan(step) => ("Timespan".to_owned(), Some(step)),
        Unit::Timestamp(step) => ("Timestamp".to_owned(), Some(step)),
        _ => (format!("{unit:?}"), None),
    };
    let name = variant(name);
    let step = step.map(|step| variant(format!("{step:?}"))).into_iter();
    quote!(__jfr::Unit::#name #((__jfr::TimeUnit::#step))*)
}

fn optional(text: Option<&str>) -> TokenStream {
    text.map_or_else(|| quote!(__jfr::None), |text| quote!(__jfr::Some(#text)))
}
