//! Declares the runtime's link-time list of event types.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The list's linker section is named after it. With the version in that name, two versions of the
/// runtime in one program do not share a list.
pub(crate) fn expand() -> TokenStream {
    let version = env!("CARGO_PKG_VERSION").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let list = format_ident!("JFR_TYPES_{}", version.to_ascii_uppercase());
    quote! {
        #[doc(hidden)]
        #[linkme::distributed_slice]
        pub static #list: [&'static TypeSlot];

        #[doc(hidden)]
        pub use #list as LISTED_TYPES;
    }
}
