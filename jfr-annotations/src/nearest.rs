//! Finds the event type that somebody meant.

/// The most characters of a name that are compared, since the time grows with the product of the
/// two lengths.
const MAX_COMPARED: usize = 256;

/// Says that no type fits `pattern`, and which of `names` is nearest.
pub fn no_such_type<'a>(pattern: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let message = format!("no event type matches `{}`", pattern.escape_debug());
    match nearest(pattern, names) {
        Some(name) => format!("{message}; the nearest is `{}`", name.escape_debug()),
        None => message,
    }
}

fn nearest<'a>(pattern: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.chars().take(MAX_COMPARED).collect::<String>().to_lowercase();
    let typed = plain(pattern).replace("::", ".").replace('*', "");
    let likeness = |name: &str| {
        let name = plain(name);
        // People leave out the path, and a pattern may give only the beginning.
        let simple = name.rsplit('.').next().unwrap_or_default();
        let start: String = name.chars().take(typed.chars().count()).collect();
        let parts = [&name, simple].into_iter().chain(pattern.ends_with('*').then_some(&*start));
        parts.map(|part| strsim::normalized_damerau_levenshtein(&typed, part)).fold(0.0, f64::max)
    };
    let scored = names.into_iter().map(|name| (likeness(name), name));
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_or_shortened_name_finds_its_type() {
        let names = ["demo.Rest", "shop.http.RestCall", "jdk.CPULoad"];
        for typed in ["shop.http.RestCal", "restcall", "shop::http::RestCall", "shpo.*", "*RestCal"]
        {
            assert_eq!(nearest(typed, names), Some("shop.http.RestCall"), "{typed}");
        }
    }
}
