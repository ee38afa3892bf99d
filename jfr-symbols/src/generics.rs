//! Removes the generic arguments in a demangled name.

/// The name without generic arguments. `<Type as Trait>` and `<impl Type>` are no arguments, and stay.
pub(crate) fn without_arguments(name: &str) -> String {
    let mut plain = String::new();
    let mut rest = name;
    while let Some(open) = rest.find('<') {
        plain.push_str(&rest[..open]);
        rest = &rest[open..];
        let follows_name = plain.ends_with(|it: char| it.is_alphanumeric() || "_}".contains(it));
        let is_turbofish = plain.ends_with("::") && !rest.starts_with("<impl ");
        if follows_name || is_turbofish {
            plain.truncate(plain.trim_end_matches(':').len());
            rest = after_arguments(rest);
        } else {
            plain.push('<');
            rest = &rest[1..];
        }
    }
    plain + rest
}

/// What follows the `<…>` with which `text` begins.
fn after_arguments(text: &str) -> &str {
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' if depth == 1 => return &text[at + 1..],
            '>' => depth -= 1,
            _ => {}
        }
    }
    ""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_and_qualified_paths_stay() {
        for (name, plain) in [
            ("poll<app::{impl#0}::run::{async_fn_env#0}<u8>, ()>", "poll"),
            ("{closure#0}<fn() -> u8>", "{closure#0}"),
            ("app::Größe<T>::get::{{closure}}", "app::Größe::get::{{closure}}"),
            ("app::run::<fn() -> app::A<u8>>::{closure#0}", "app::run::{closure#0}"),
            ("<app::A<T> as app::B<U>>::run", "<app::A as app::B>::run"),
            ("<<app::A<T> as app::B>::C as app::D>::run", "<<app::A as app::B>::C as app::D>::run"),
            ("app::<impl app::B<T> for [T]>::run", "app::<impl app::B for [T]>::run"),
            ("cut<short", "cut"),
        ] {
            assert_eq!(without_arguments(name), plain);
        }
    }
}
