//! `#[derive(Field)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataEnum, DeriveInput, Fields, Generics};

use crate::attribute::{self, BareAttributes};
use crate::derive_event::reference;
use crate::mistakes::Mistakes;
use crate::{emit, generics};

const AS_TEXT: &str = "mark the event's field `#[jfr(debug)]` or `#[jfr(display)]`";

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let mut krate = None;
    let entries = attribute::entries(&input.attrs, BareAttributes::Ignored, &mut mistakes);
    attribute::apply_each(&entries, &mut mistakes, |entry| {
        if entry.key != "crate" {
            return Err(misplaced(entry));
        }
        krate = Some(entry.path()?);
        Ok(())
    });

    let mut generics = input.generics.clone();
    let members = match &input.data {
        Data::Enum(data) => Some(variant_name(data, &mut mistakes)),
        Data::Struct(data) => inner_value(input, &data.fields, &mut generics, &mut mistakes),
        Data::Union(data) => {
            mistakes.at(data.union_token, format!("a union cannot derive `Field`: {AS_TEXT}"));
            None
        }
    };
    // After a mistake the type poses as a number. A number accepts every unit, so events that use
    // the type report no further errors.
    let members = members.unwrap_or_else(|| {
        quote! {
            const __SHAPE: __jfr::Shape = <::core::primitive::i64 as __jfr::Field>::__SHAPE;
            fn __encode(&self, _: &mut __jfr::Encoder<'_>) {}
        }
    });

    let name = emit::derived(&input.ident);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let items = quote! {
        #[automatically_derived]
        impl #parameters __jfr::Field for #name #arguments #bounds {
            #members
        }
    };
    let block = emit::block(input, krate.as_ref(), &items);
    quote!(#mistakes #block)
}

/// The trait's members for an enum.
fn variant_name(data: &DataEnum, mistakes: &mut Mistakes) -> TokenStream {
    for variant in &data.variants {
        for entry in attribute::entries(&variant.attrs, BareAttributes::Ignored, mistakes) {
            mistakes.at(entry.key, "a variant is recorded as its name: remove this option");
        }
    }
    if let Some(variant) = data.variants.iter().find(|variant| !variant.fields.is_empty()) {
        let advice = format!("only an enum without fields can derive `Field`: {AS_TEXT} instead");
        mistakes.at(&variant.fields, advice);
    }
    let variants = data.variants.iter().map(|variant| emit::derived(&variant.ident));
    let names = variants.clone().map(|variant| variant.unraw().to_string());
    let name = quote!(match *self { #(Self::#variants { .. } => #names,)* });
    // Without variants, a call around the match would be warned of as unreachable.
    let body = if data.variants.is_empty() { name } else { quote!(__out.string(#name);) };
    quote! {
        const __SHAPE: __jfr::Shape = __jfr::Shape::TEXT;

        fn __encode(&self, __out: &mut __jfr::Encoder<'_>) {
            #body
        }
    }
}

/// The trait's members for a newtype.
fn inner_value(
    input: &DeriveInput,
    fields: &Fields,
    generics: &mut Generics,
    mistakes: &mut Mistakes,
) -> Option<TokenStream> {
    let before = mistakes.count();
    let mut recorded = Vec::new();
    for (member, field) in fields.members().zip(fields) {
        if !is_skipped(&field.attrs, mistakes) {
            recorded.push((member, field));
        }
    }
    if mistakes.count() > before {
        return None;
    }
    let (member, field) = match recorded.as_slice() {
        [only] => only,
        [] => {
            let advice = "only a struct with one field can derive `Field`: give it one, or";
            mistakes.at(&input.ident, format!("{advice} {AS_TEXT}"));
            return None;
        }
        [_, (_, second), ..] => {
            let advice = "only a struct with one field can derive `Field`: mark the others \
                          `#[jfr(skip)]`, or";
            mistakes.at(&second.ty, format!("{advice} {AS_TEXT}"));
            return None;
        }
    };
    let ty = &field.ty;
    if generics::parameter_in(ty.to_token_stream(), generics).is_some() {
        generics.make_where_clause().predicates.push(syn::parse_quote!(#ty: __jfr::Field));
    }
    let inner = emit::as_field(&ty.to_token_stream());
    let value = reference(member, ty.span(), &input.attrs);
    Some(quote! {
        const __SHAPE: __jfr::Shape = #inner::__SHAPE;

        #[inline]
        fn __encode(&self, __out: &mut __jfr::Encoder<'_>) {
            #inner::__encode(#value, __out);
        }

        #[inline]
        fn __encode_some(&self, __out: &mut __jfr::Encoder<'_>) {
            #inner::__encode_some(#value, __out);
        }

        #[inline]
        fn __integer(&self) -> ::core::option::Option<::core::primitive::i128> {
            #inner::__integer(#value)
        }
    })
}

fn is_skipped(attributes: &[Attribute], mistakes: &mut Mistakes) -> bool {
    let entries = attribute::entries(attributes, BareAttributes::Ignored, mistakes);
    attribute::apply_each(&entries, mistakes, |entry| {
        if entry.key == "skip" { entry.flag() } else { Err(misplaced(entry)) }
    });
    !entries.is_empty()
}

fn misplaced(entry: &attribute::RawOption) -> syn::Error {
    entry.at_key(format!(
        "`derive(Field)` takes only `crate` on the type and `skip` on a field: put `{}` on the \
         event's field",
        entry.key
    ))
}
