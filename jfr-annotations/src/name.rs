//! The rules for names. One bad type name makes the JDK refuse a whole file.

use crate::Invalid;

/// The names of the fields that every event has.
pub const RESERVED_FIELDS: [&str; 5] =
    ["startTime", "duration", "eventThread", "stackTrace", "scopeId"];

/// Beginnings of the names of the data types that every recording declares.
const RESERVED_PREFIXES: [&str; 5] =
    ["java.lang.", "jdk.types.", "jdk.jfr.", "jdk.settings.", "rust.types."];

/// JDK 25 refuses these as a part of a type's name.
const JAVA_KEYWORDS: &str = "_ abstract assert boolean break byte case catch char class const \
    continue default do double else enum extends false final finally float for goto if implements \
    import instanceof int interface long native new null package private protected public return \
    short static strictfp super switch synchronized this throw throws transient true try void \
    volatile while";

/// Checks a name that the user gave to an event type.
pub fn check_type_name(name: &str) -> Result<(), Invalid> {
    let refuse = |advice: &str| Err(Invalid::value(name, "event name", advice));
    if let Some(prefix) = reserved_prefix(name) {
        return refuse(&format!(
            "the file format keeps `{prefix}*` for itself; begin with your crate's name"
        ));
    }
    let Some(problem) = name.split('.').find_map(segment_problem) else { return Ok(()) };
    refuse(&format!("{problem}; write {:?}", from_rust_path(name)))
}

/// Checks a name that the user gave to a field.
pub fn check_field_name(name: &str) -> Result<(), Invalid> {
    let refuse = |advice: &str| Err(Invalid::value(name, "field name", advice));
    if name.is_empty() {
        refuse("it is empty")
    } else if name.contains('.') {
        refuse(&format!("the JDK reads a dot as a path; write {:?}", name.replace('.', "_")))
    } else if RESERVED_FIELDS.contains(&name) {
        refuse(&format!("every event has that field already; write \"{name}_\" or another name"))
    } else {
        Ok(())
    }
}

/// Makes a valid type name of a Rust path: `app::Pool::new` becomes `app.Pool.new_`.
pub fn from_rust_path(path: &str) -> String {
    let segments = path.split([':', '.']).filter(|segment| !segment.is_empty());
    let name = segments.map(valid_segment).collect::<Vec<_>>().join(".");
    if name.is_empty() {
        "Event".to_owned()
    } else if reserved_prefix(&name).is_some() {
        name.replacen('.', "_.", 1)
    } else {
        name
    }
}

fn reserved_prefix(name: &str) -> Option<&'static str> {
    RESERVED_PREFIXES.into_iter().find(|prefix| name.starts_with(prefix))
}

fn segment_problem(segment: &str) -> Option<String> {
    if segment.is_empty() {
        Some("it has an empty part".to_owned())
    } else if let Some(c) = segment.chars().find(|&c| !is_name_char(c)) {
        Some(format!("{c:?} is not an ASCII letter, a digit, `_` or `.`"))
    } else if segment.starts_with(|c: char| c.is_ascii_digit()) {
        Some(format!("`{segment}` begins with a digit"))
    } else {
        is_keyword(segment).then(|| format!("`{segment}` is a keyword in Java"))
    }
}

fn valid_segment(segment: &str) -> String {
    let segment = segment.strip_prefix("r#").unwrap_or(segment);
    let mut valid = String::new();
    for c in segment.chars() {
        if is_name_char(c) {
            valid.push(c);
        } else if c.is_alphanumeric() {
            // Keeps names in other scripts apart from each other.
            valid.push_str(&format!("u{:04x}", u32::from(c)));
        } else {
            valid.push('_');
        }
    }
    if !valid.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        valid.insert(0, '_');
    }
    if is_keyword(&valid) {
        valid.push('_');
    }
    valid
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_keyword(segment: &str) -> bool {
    JAVA_KEYWORDS.split(' ').any(|keyword| keyword == segment)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn rust_paths_become_valid_names() {
        assert_eq!(from_rust_path("app::Pool::new"), "app.Pool.new_");
        assert_eq!(from_rust_path("app::r#type::Größe"), "app.type.Gru00f6u00dfe");
        assert_eq!(from_rust_path("java::lang::Thread"), "java_.lang.Thread");
        assert_eq!(from_rust_path("a::_::9"), "a.__._9");
    }

    #[test]
    fn a_bad_name_is_told_what_to_write() {
        assert_eq!(
            check_type_name("app.class").unwrap_err().to_string(),
            r#""app.class" is not a valid event name: `class` is a keyword in Java; write "app.class_""#
        );
        for bad in ["", "a..b", "a::b", "a.1b", "a b", "int", "java.lang.Thread"] {
            assert!(check_type_name(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_can_be_made_a_valid_name(path in "(r#|::|\\.|new|java|lang|_|\\PC){0,8}") {
            prop_assert_eq!(check_type_name(&from_rust_path(&path)), Ok(()));
        }
    }
}
