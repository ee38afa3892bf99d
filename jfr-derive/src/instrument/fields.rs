//! What `fields(…)` lists: `key`, `%peer`, `?mode`, `self.key` or `size: usize = value.len()`.

use jfr_annotations::name::RESERVED_FIELDS;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, Generics, Member, Result, Signature, Token, Type};
use syn::{parse_quote, parse_quote_spanned};

use super::arguments::{self, Argument};
use crate::attribute::{BareAttributes, Form};
use crate::generics;
use crate::mistakes::Mistakes;
use crate::model::{EventModel, FieldModel};
use crate::plain::Copyable;

/// One item of the list.
pub(super) struct FieldOption {
    /// With `#[jfr(display)]` for a `%`, and `#[jfr(debug)]` for a `?`.
    attributes: Vec<Attribute>,
    name: Ident,
    ty: Option<Type>,
    value: Option<Expr>,
    /// The argument at the start of a path such as `self.key` or `request.user.id`.
    root: Option<Ident>,
}

impl Parse for FieldOption {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut attributes = input.call(Attribute::parse_outer)?;
        attributes.extend(sigil(input)?);
        let forms = "write `name`, `%name`, `?name` or `name: Type = value`";
        let word = || Ident::parse_any(input).map_err(|error| Error::new(error.span(), forms));
        let first = word()?;
        let mut members = Vec::new();
        while input.parse::<Option<Token![.]>>()?.is_some() {
            members.push(input.parse::<Member>()?);
        }
        let ty = input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()?;
        let (name, root, mut value) = match members.last() {
            None => (first, None, None),
            Some(Member::Named(last)) => {
                (last.clone(), Some(first.clone()), Some(parse_quote!(#first #(.#members)*)))
            }
            Some(last) => {
                return Err(Error::new_spanned(last, format!("a field needs a name: {forms}")));
            }
        };
        if root.is_none() && input.parse::<Option<Token![=]>>()?.is_some() {
            attributes.extend(sigil(input)?);
            value = Some(input.parse()?);
        }
        if !input.is_empty() && !input.peek(Token![,]) {
            return Err(input.error(format!("a field needs a name: {forms}")));
        }
        Ok(Self { attributes, name, ty, value, root })
    }
}

/// Parses an optional `%` or `?`, as the attribute that it stands for.
fn sigil(input: ParseStream<'_>) -> Result<Option<Attribute>> {
    let form = if input.peek(Token![%]) {
        "display"
    } else if input.peek(Token![?]) {
        "debug"
    } else {
        return Ok(None);
    };
    let form = Ident::new(form, input.parse::<TokenTree>()?.span());
    Ok(Some(parse_quote!(#[jfr(#form)])))
}

/// How the fields get their values at entry.
#[derive(Default)]
pub(super) struct FieldValues {
    /// Statements that evaluate the fields' expressions, in order.
    pub(super) statements: TokenStream,
    /// The fields' expressions, which show which arguments they use.
    pub(super) mentions: TokenStream,
    /// Whether a value has to be encoded at once, since the body could move or change it.
    pub(super) must_encode_at_entry: bool,
    /// Whether a value borrows from the caller.
    pub(super) any_borrowed: bool,
}

/// Adds the listed fields to the event.
pub(super) fn add_to(
    event: &mut EventModel,
    listed: &[FieldOption],
    signature: &Signature,
    generics: &Generics,
    mistakes: &mut Mistakes,
) -> FieldValues {
    let mut values = FieldValues::default();
    let variants = listed.iter().flat_map(|option| {
        option.arguments(signature).into_iter().map(move |argument| (option, argument))
    });
    for (index, (option, argument)) in variants.enumerate() {
        let mut name = option.name.unraw().to_string();
        if RESERVED_FIELDS.contains(&name.as_str()) || event.has_own_field(&name) {
            name.push('_');
        }
        let at = option.name.span();
        let local = format_ident!("__value{index}", span = Span::call_site().located_at(at));
        let unknown = parse_quote!(_);
        let Some(mut field) = FieldModel::new(
            (name, at),
            unknown,
            local.to_token_stream(),
            &option.attributes,
            BareAttributes::Read,
            mistakes,
        ) else {
            continue;
        };
        // A macro cannot see the type of `self.key`, so without one it is recorded as text.
        if option.root.is_some() && option.ty.is_none() && matches!(field.options.form, Form::Plain)
        {
            field.options.form = Form::Display;
        }
        field.conditions = arguments::conditions(&option.attributes);
        if let Some(argument) = &argument {
            field.conditions.extend(argument.conditions.clone());
        }
        let is_text = matches!(field.options.form, Form::Display | Form::Debug);
        let Some(ty) = mistakes.check(option.recorded_type(is_text, argument.as_ref(), generics))
        else {
            continue;
        };
        field.ty = ty;
        values.statements.extend(option.statement(&local, &field.conditions));
        values.mentions.extend(
            option.value.as_ref().map_or(option.name.to_token_stream(), Expr::to_token_stream),
        );
        match field.copyable() {
            Some(Copyable::Value) => {}
            // The body cannot change what a shared reference among the arguments points to. It can
            // change what an expression borrows.
            Some(Copyable::Reference) if option.value.is_none() && option.ty.is_none() => {
                values.any_borrowed = true
            }
            _ => values.must_encode_at_entry = true,
        }
        mistakes.check(event.add(field));
    }
    values
}

impl FieldOption {
    /// One item for each field that this option makes, with the argument that it names. An
    /// argument that is declared under several `#[cfg]` makes a field under each.
    fn arguments<'a>(&self, signature: &'a Signature) -> Vec<Option<Argument<'a>>> {
        let found = match (&self.root, &self.value) {
            (Some(root), _) => arguments::find(signature, root),
            (None, None) => arguments::find(signature, &self.name),
            (None, Some(_)) => Vec::new(),
        };
        if found.is_empty() { vec![None] } else { found.into_iter().map(Some).collect() }
    }

    fn recorded_type(
        &self,
        is_text: bool,
        argument: Option<&Argument<'_>>,
        generics: &Generics,
    ) -> Result<Type> {
        let name = &self.name;
        let refuse = |problem: String| {
            let value = if self.value.is_some() { " = …" } else { "" };
            let advice = format!("write `%{name}{value}`, `?{name}{value}` or `{name}: Type = …`");
            Err(Error::new(name.span(), format!("{problem}: {advice}")))
        };
        if self.value.is_none() && argument.is_none() {
            let advice = format!("name one, or give a value: `{name}: Type = …`");
            return Err(Error::new(
                name.span(),
                format!("this function has no argument `{name}`: {advice}"),
            ));
        }
        let ty = match (&self.ty, argument) {
            // The span puts the error for a type without `Display` or `Debug` on the name.
            _ if is_text => {
                return Ok(parse_quote_spanned!(Span::call_site().located_at(name.span())=> _));
            }
            (Some(ty), _) => ty,
            (None, Some(Argument { ty: Some(ty), .. })) if self.value.is_none() => *ty,
            _ => return refuse(format!("the type of `{name}` is not written here")),
        };
        let ty = generics::without_lifetimes(ty);
        let erased = generics::erased(&parse_quote!(#ty), generics);
        // The parameters of an `impl` around the function cannot be seen, only guessed.
        let guessed = || {
            first_word(erased.clone(), &|word| word.len() == 1 && word != "_" && self.ty.is_none())
        };
        let open = generics::parameter_in(erased.clone(), generics)
            .or_else(|| first_word(erased.clone(), &|word| word == "Self" || word == "impl"))
            .or_else(|| guessed().filter(|word| word.to_string().starts_with(char::is_uppercase)));
        match open {
            Some(word) if word == "impl" => {
                refuse("an event has one layout, whatever type is passed".to_owned())
            }
            Some(word) => refuse(format!("an event has one layout, whatever `{word}` is")),
            None => syn::parse2(ty),
        }
    }

    /// Declares `local` as a reference to the value.
    fn statement(&self, local: &Ident, conditions: &TokenStream) -> TokenStream {
        let name = &self.name;
        let span = local.span();
        let statement = match (&self.ty, &self.value) {
            (None, None) => quote_spanned!(span=> let #local = &#name;),
            (None, Some(value)) => quote_spanned!(span=> let #local = &(#value);),
            (Some(ty), None) => quote!(let #local: &#ty = &#name;),
            (Some(ty), Some(place)) if self.root.is_some() => quote!(let #local: &#ty = &#place;),
            (Some(ty), Some(value)) => {
                quote!(let #local: #ty = #value; #conditions let #local = &#local;)
            }
        };
        quote!(#conditions #statement)
    }
}

/// The first identifier in these tokens, at any depth, that `is_wanted`.
fn first_word(tokens: TokenStream, is_wanted: &dyn Fn(&str) -> bool) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => first_word(group.stream(), is_wanted),
        TokenTree::Ident(word) => is_wanted(&word.unraw().to_string()).then_some(word),
        _ => None,
    })
}
