//! The macros of [`jfr`]. This crate is internal, and may change in any release.
//!
//! A macro reads its attributes (`attribute`), builds and checks a `model` of one event type, and
//! hands that to `emit`. It reports every mistake it finds, and still emits an impl, so that a
//! mistake causes no further errors where the type is used.
//!
//! [`jfr`]: https://docs.rs/jfr

mod attribute;
mod derive_event;
mod derive_field;
mod emit;
mod generics;
mod instrument;
mod mistakes;
mod model;
mod plain;
mod record_errors;
mod rustdoc;
mod type_list;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a struct an event type, by implementing the trait `Event`.
///
/// The trait's page lists the attributes.
#[proc_macro_derive(
    Event,
    attributes(
        jfr,
        name,
        label,
        description,
        category,
        threshold,
        throttle,
        enabled,
        stack_trace,
        period,
        experimental,
        data_amount,
        percentage,
        frequency,
        memory_address,
        timespan,
        timestamp
    )
)]
pub fn derive_event(input: TokenStream) -> TokenStream {
    derive_event::expand(&parse_macro_input!(input)).into()
}

/// Lets an enum without fields, or a newtype, be a field of an event.
///
/// An enum is recorded as the name of its variant, and a newtype as the value inside it.
#[proc_macro_derive(Field, attributes(jfr))]
pub fn derive_field(input: TokenStream) -> TokenStream {
    derive_field::expand(&parse_macro_input!(input)).into()
}

/// Records an event for each call of a function, or of each method in an `impl` block.
#[proc_macro_attribute]
pub fn instrument(options: TokenStream, item: TokenStream) -> TokenStream {
    instrument::expand(options.into(), item.into()).into()
}

/// Counts and samples the error at each `?` of a function, or of each method in an `impl` block.
#[proc_macro_attribute]
pub fn record_errors(options: TokenStream, item: TokenStream) -> TokenStream {
    record_errors::expand(options.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn declare_type_list(_: TokenStream) -> TokenStream {
    type_list::expand().into()
}
