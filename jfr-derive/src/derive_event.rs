//! `#[derive(Event)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Generics, Index, Member, Meta, Result};

use crate::attribute::{self, BareAttributes, EventOptions, Form};
use crate::emit::FieldCapture;
use crate::mistakes::Mistakes;
use crate::model::{EventModel, FieldModel};
use crate::{emit, generics, rustdoc};

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let event = model(input, &mut mistakes);

    let name = emit::derived(&input.ident);
    let generics = with_format_bounds(&input.generics, &event);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let slot = emit::slot(&event, &generics);
    // When the fields are passed on as copies, the compiler need not build the struct while its
    // type is disabled.
    let is_copyable = event.fields.iter().all(|field| field.copyable().is_some());
    let (capture, inline) = if is_copyable {
        (FieldCapture::Copy, quote!(always))
    } else {
        (FieldCapture::Borrow, quote!(never))
    };
    let (values, encode) = emit::encoder(&event, &generics, capture, &quote!(return));
    let table = rustdoc::table(&event);
    let items = quote! {
        #slot

        #[doc = #table]
        #[automatically_derived]
        impl #parameters __jfr::Event for #name #arguments #bounds {
            const __SLOT: &'static __jfr::TypeSlot = &__TYPE.slot;

            #[inline(#inline)]
            fn __write(&self, __span: __jfr::Option<&__jfr::Span>, __site: &__jfr::CallSite) {
                #values
                __TYPE.slot.commit(__span, __site, &#encode);
            }
        }
    };
    let block = emit::block(input, event.options.krate.as_ref(), &items);
    quote!(#mistakes #block)
}

fn model(input: &DeriveInput, mistakes: &mut Mistakes) -> EventModel {
    let bare = BareAttributes::of(&input.attrs);
    let mut options = EventOptions::default();
    let entries = attribute::entries(&input.attrs, bare, mistakes);
    attribute::apply_each(&entries, mistakes, |entry| options.apply(entry));
    let name = &input.ident;
    let mut event = EventModel::new(name.unraw().to_string(), name.span(), options, &input.attrs);

    let Some(fields) = mistakes.check(struct_fields(&input.data)) else { return event };
    for (member, field) in fields.members().zip(fields) {
        let name = match &member {
            Member::Named(name) => (name.unraw().to_string(), name.span()),
            Member::Unnamed(index) => (index.index.to_string(), field.ty.span()),
        };
        let value = reference(&member, field.ty.span(), &input.attrs);
        if let Some(field) =
            FieldModel::new(name, field.ty.clone(), value, &field.attrs, bare, mistakes)
        {
            mistakes.check(check_layout(&field, &input.generics).and_then(|()| event.add(field)));
        }
    }
    event
}

fn struct_fields(data: &Data) -> Result<&Fields> {
    match data {
        Data::Struct(data) => Ok(&data.fields),
        Data::Enum(data) => Err(Error::new(
            data.enum_token.span,
            "an event is a struct: write one for each variant, or derive `jfr::Field` here and \
             make the enum a field of one",
        )),
        Data::Union(data) => {
            Err(Error::new(data.union_token.span, "an event is a struct: write `struct`"))
        }
    }
}

/// Borrows a field of `self`, or a copy of it if the struct with these attributes is packed.
pub(crate) fn reference(member: &Member, at: Span, attributes: &[Attribute]) -> TokenStream {
    let is_packed = attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("repr") => (list.tokens.clone().into_iter())
            .any(|token| matches!(token, TokenTree::Ident(word) if word == "packed")),
        _ => false,
    });
    let span = Span::call_site().located_at(at);
    let member = match member {
        Member::Named(name) => Member::Named(emit::derived(name)),
        Member::Unnamed(index) => Member::Unnamed(Index { index: index.index, span }),
    };
    if is_packed {
        quote_spanned!(span=> &{ self.#member })
    } else {
        quote_spanned!(span=> &self.#member)
    }
}

/// All instantiations of a generic struct are one event type, so they must have one layout.
fn check_layout(field: &FieldModel, generics: &Generics) -> Result<()> {
    if matches!(field.options.form, Form::Display | Form::Debug) {
        return Ok(());
    }
    match generics::parameter_in(generics::erased(&field.ty, generics), generics) {
        None => Ok(()),
        Some(parameter) => Err(Error::new(
            parameter.span(),
            format!(
                "an event has one layout, whatever `{parameter}` is: mark this field \
                 `#[jfr(display)]`, `#[jfr(debug)]` or `#[jfr(skip)]`"
            ),
        )),
    }
}

fn with_format_bounds(generics: &Generics, event: &EventModel) -> Generics {
    let mut bounded = generics.clone();
    for FieldModel { ty, options, .. } in &event.fields {
        let bound = match options.form {
            Form::Display => quote!(::core::fmt::Display),
            Form::Debug => quote!(::core::fmt::Debug),
            Form::Plain | Form::Measured(_) => continue,
        };
        if generics::parameter_in(ty.to_token_stream(), generics).is_some() {
            bounded.make_where_clause().predicates.push(syn::parse_quote!(#ty: #bound));
        }
    }
    bounded
}
