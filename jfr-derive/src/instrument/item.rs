//! What the attribute stands on: a function, or an `impl` block.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Generics, Result, Signature, Token, Visibility};

pub(super) enum Item {
    Function(Box<Function>),
    Impl(Impl),
}

#[derive(Clone)]
pub(super) struct Function {
    pub(super) attributes: Vec<Attribute>,
    visibility: Visibility,
    pub(super) signature: Signature,
    pub(super) body: Group,
}

pub(super) struct Impl {
    /// All that comes before the braces.
    header: TokenStream,
    pub(super) generics: Generics,
    braces: Group,
    inner_attributes: Vec<Attribute>,
    pub(super) members: Vec<ImplMember>,
}

pub(super) enum ImplMember {
    Method(Box<Function>),
    Other(TokenStream),
}

impl Item {
    pub(super) fn parse(input: ParseStream<'_>) -> Result<Self> {
        let ahead = input.fork();
        ahead.call(Attribute::parse_outer)?;
        ahead.parse::<Option<Token![unsafe]>>()?;
        if ahead.parse::<Option<Token![impl]>>()?.is_some() {
            return Impl::parse(input.parse()?, ahead.parse().unwrap_or_default()).map(Self::Impl);
        }
        Function::parse(input).map(|function| Self::Function(Box::new(function)))
    }
}

impl Function {
    pub(super) fn tracks_caller(&self) -> bool {
        self.attributes.iter().any(|each| each.path().is_ident("track_caller"))
    }

    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let misplaced =
            Error::new(input.span(), "`#[instrument]` goes on a function or an `impl` block");
        let signature: Signature = input.parse().map_err(|_| misplaced)?;
        let Some(body) = braces(input.parse()?) else {
            let advice = "this function has no body to instrument: move the attribute to where it is implemented";
            return Err(Error::new(signature.ident.span(), advice));
        };
        // Inner attributes cannot follow the statements that we add, so they become outer ones,
        // which mean the same.
        let (inner, statements) = split_inner_attributes.parse2(body.stream())?;
        attributes.extend(
            inner.into_iter().map(|each| Attribute { style: syn::AttrStyle::Outer, ..each }),
        );
        Ok(Self {
            attributes,
            visibility,
            signature,
            body: same_brackets_around(&body, statements),
        })
    }

    /// Whether the function has an `#[instrument]` of its own.
    pub(super) fn is_instrumented(&self) -> bool {
        self.attributes.iter().map(|attribute| &attribute.path().segments).any(|path| {
            path.last().is_some_and(|last| last.ident == "instrument") && path[0].ident != "tracing"
        })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        tokens.extend(quote!(#(#attributes)* #visibility #signature #body));
    }
}

impl Impl {
    fn parse(item: TokenStream, generics: Generics) -> Result<Self> {
        let mut header: Vec<_> = item.into_iter().collect();
        let Some(braces) = header.pop().and_then(braces) else {
            return Err(Error::new_spanned(
                TokenStream::from_iter(header),
                "expected the braces of this `impl`",
            ));
        };
        let (inner_attributes, members) = split_inner_attributes.parse2(braces.stream())?;
        let members = ImplMember::parse_all.parse2(members)?;
        Ok(Self {
            header: header.into_iter().collect(),
            generics,
            braces,
            inner_attributes,
            members,
        })
    }

    pub(super) fn with_members(self, members: TokenStream) -> TokenStream {
        let Self { mut header, braces, inner_attributes, .. } = self;
        header.append(same_brackets_around(&braces, quote!(#(#inner_attributes)* #members)));
        header
    }
}

impl ImplMember {
    fn parse_all(input: ParseStream<'_>) -> Result<Vec<Self>> {
        let mut members = Vec::new();
        while !input.is_empty() {
            let ahead = input.fork();
            members.push(match Function::parse(&ahead) {
                Ok(method) => {
                    input.advance_to(&ahead);
                    Self::Method(Box::new(method))
                }
                Err(_) => Self::Other(until_end_of_item(input)?),
            });
        }
        Ok(members)
    }
}

/// Takes the tokens up to a semicolon or a pair of braces. In a constant, more may follow the
/// braces. That rest becomes another item, which is harmless since both are copied unchanged.
fn until_end_of_item(input: ParseStream<'_>) -> Result<TokenStream> {
    let mut tokens = TokenStream::new();
    loop {
        let is_last = input.peek(Token![;]) || input.peek(syn::token::Brace);
        tokens.append(input.parse::<TokenTree>()?);
        if is_last || input.is_empty() {
            return Ok(tokens);
        }
    }
}

fn split_inner_attributes(input: ParseStream<'_>) -> Result<(Vec<Attribute>, TokenStream)> {
    Ok((input.call(Attribute::parse_inner)?, input.parse()?))
}

/// Looks through the invisible group around a `$body:block` of `macro_rules!`.
fn braces(token: TokenTree) -> Option<Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            braces(group.stream().into_iter().next()?)
        }
        _ => None,
    }
}

/// Puts `tokens` into brackets of the kind and the span of `group`.
pub(super) fn same_brackets_around(group: &Group, tokens: TokenStream) -> Group {
    let mut refilled = Group::new(group.delimiter(), tokens);
    refilled.set_span(group.span());
    refilled
}
