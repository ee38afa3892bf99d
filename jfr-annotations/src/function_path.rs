//! The default name of an instrumented function, from the compiler's name for an item inside it.
//!
//! An attribute on a method cannot see the `impl` around it, but `type_name` can.

/// The function's Rust path: its module, then its type and its trait if it has them, and its name.
pub(crate) fn function_path(module: &str, inner_item: &str) -> String {
    let mut segments = split_outside_brackets(inner_item, "::");
    segments.pop();
    let mut path = Vec::new();
    for segment in segments {
        match segment.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
            Some(header) => path = [module].into_iter().chain(type_and_trait(header)).collect(),
            None => path.extend(segment.split('<').next()),
        }
    }
    // Closures, async blocks, `const _` and the type of a blanket impl have no names.
    path.retain(|segment| !segment.starts_with('{') && !matches!(*segment, "" | "_"));
    path.join("::")
}

/// The names of the type and the trait in `Type as Trait`, `impl Trait for Type` or `impl Type`.
fn type_and_trait(header: &str) -> impl Iterator<Item = &str> {
    let paths = match header.strip_prefix("impl ") {
        Some(rest) => split_outside_brackets(rest, " for ").into_iter().rev().collect(),
        None => split_outside_brackets(header, " as "),
    };
    paths.into_iter().map(|ty| {
        let is_word = |word: &&str| !matches!(*word, "" | "mut" | "const" | "dyn");
        let mut words = ty.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
        words.find(is_word).and_then(|path| path.rsplit("::").next()).unwrap_or_default()
    })
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut from = 0;
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '<' => depth += 1,
            '>' if !text[..at].ends_with('-') => depth -= 1,
            _ if depth == 0 && at >= from && text[at..].starts_with(separator) => {
                parts.push(&text[from..at]);
                from = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[from..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_impl_gives_module_type_trait_and_function() {
        for (inner_item, path) in [
            ("app::db::load::{{closure}}::m", "app::db::load"),
            ("app::db::Pool<_, a::B>::get::m", "app::db::Pool::get"),
            (
                "<app::db::Pool<fn() -> u8> as core::From<a::B>>::from::m",
                "app::db::Pool::From::from",
            ),
            ("app::db::<impl a::Store for &mut [b::Row]>::put::m", "app::db::Row::Store::put"),
            ("app::db::<impl app::Pool>::get::m", "app::db::Pool::get"),
            ("<dyn app::db::Store + Send>::put::m", "app::db::Store::put"),
            ("<_ as app::db::Store>::put::m", "app::db::Store::put"),
        ] {
            assert_eq!(function_path("app::db", inner_item), path);
        }
    }
}
