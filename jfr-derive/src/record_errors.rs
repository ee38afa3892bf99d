//! `#[record_errors]`: passes the operand of each `?` through a function that counts its error.
//!
//! That function returns the type that it takes, so inference goes as it would without it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Error, Expr, ExprTry, ImplItemFn, Item, Path, Result};

use crate::attribute::{self, RawOption};
use crate::mistakes::Mistakes;

/// After a mistake the item is left as it is, so that its callers get no errors of their own.
pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let mut rewriter = TryRewriter::default();
    let entries = mistakes.check(RawOption::parse_list.parse2(options)).unwrap_or_default();
    attribute::apply_each(&entries, &mut mistakes, |entry| rewriter.apply(entry));
    // The compiler reports a body that does not parse better than we could.
    let rewritten = syn::parse2(item.clone()).ok().filter(|_| mistakes.count() == 0);
    let item =
        rewritten.and_then(|parsed| mistakes.check(rewriter.rewrite(parsed))).unwrap_or(item);
    quote!(#mistakes #item)
}

#[derive(Default)]
struct TryRewriter {
    /// The name of the type that says how an error becomes a message.
    format: Option<&'static str>,
    krate: Option<Path>,
}

impl TryRewriter {
    fn apply(&mut self, entry: &RawOption) -> Result<()> {
        let format = match entry.key.to_string().as_str() {
            "crate" => {
                self.krate = Some(entry.path()?);
                return Ok(());
            }
            "debug" => "ByDebug",
            "opaque" => "Opaque",
            key => {
                let advice = "write debug, opaque or crate";
                return Err(
                    entry.at_key(format!("`#[record_errors]` has no option `{key}`: {advice}"))
                );
            }
        };
        if self.format.is_some() {
            return Err(entry.at_key("`debug` and `opaque` exclude each other: remove one"));
        }
        self.format = Some(format);
        entry.flag()
    }

    fn rewrite(&mut self, mut item: Item) -> Result<TokenStream> {
        match &mut item {
            Item::Fn(function) => self.visit_block_mut(&mut function.block),
            Item::Impl(block) => {
                for member in &mut block.items {
                    self.visit_impl_item_mut(member);
                }
            }
            _ => {
                let advice =
                    "`#[record_errors]` goes on a function with a body, or an `impl` block";
                return Err(Error::new(proc_macro2::Span::call_site(), advice));
            }
        }
        Ok(item.into_token_stream())
    }
}

impl VisitMut for TryRewriter {
    /// Leaves nested items alone.
    fn visit_item_mut(&mut self, _: &mut Item) {}

    /// A method's own attribute replaces the block's.
    fn visit_impl_item_fn_mut(&mut self, method: &mut ImplItemFn) {
        let is_ours = |attribute: &Attribute| {
            attribute.path().segments.last().is_some_and(|last| last.ident == "record_errors")
        };
        if !method.attrs.iter().any(is_ours) {
            self.visit_block_mut(&mut method.block);
        }
    }

    fn visit_expr_try_mut(&mut self, tried: &mut ExprTry) {
        visit_mut::visit_expr_try_mut(self, tried);
        // Drop the operand's parentheses. Around an argument, the compiler would warn of them.
        let operand = match &*tried.expr {
            Expr::Paren(inner) if inner.attrs.is_empty() => &inner.expr,
            operand => operand,
        };
        // The span makes the `?` both the site and the place of any compile error.
        let span = tried.question_token.spans[0];
        let krate =
            self.krate.as_ref().map_or_else(|| quote_spanned!(span=> ::jfr), |it| quote!(#it));
        let format = proc_macro2::Ident::new(self.format.unwrap_or("ByDisplay"), span);
        *tried.expr = Expr::Verbatim(quote_spanned! {span=>
            #krate::__private::tried::<#krate::__private::#format, _>(
                #operand,
                const { #krate::__private::Location::caller() },
            )
        });
    }
}
