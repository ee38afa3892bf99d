//! The types that are known, by their spelling alone, to be cheap to copy.

use syn::{GenericArgument, PathArguments, Type};

pub(crate) const PRIMITIVES: [&str; 16] = [
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Copyable {
    /// A primitive, or an `Option` of one.
    Value,
    /// A shared reference, or an `Option` of one.
    Reference,
}

pub(crate) fn classify(ty: &Type) -> Option<Copyable> {
    match ty {
        Type::Group(inner) => classify(&inner.elem),
        Type::Paren(inner) => classify(&inner.elem),
        Type::Reference(reference) => reference.mutability.is_none().then_some(Copyable::Reference),
        Type::Path(path) if path.qself.is_none() && path.path.segments.len() == 1 => {
            let segment = &path.path.segments[0];
            match &segment.arguments {
                PathArguments::None => {
                    PRIMITIVES.iter().any(|name| segment.ident == name).then_some(Copyable::Value)
                }
                PathArguments::AngleBracketed(list) if segment.ident == "Option" => {
                    let Some(GenericArgument::Type(inner)) = list.args.first() else { return None };
                    classify(inner)
                }
                _ => None,
            }
        }
        _ => None,
    }
}
