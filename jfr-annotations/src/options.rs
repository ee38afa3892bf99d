//! The grammar of option strings: `name=a,filename="b, c.jfr",demo.Call#threshold=5 ms`.

use std::path::PathBuf;

use crate::Invalid;
use crate::quantity::one_of;

/// Splits an option string into keys and values.
///
/// Commas, line ends or blanks stand between options, and blanks around keys and values mean
/// nothing. A value in `"` or `'` is taken as it is.
pub fn split(text: &str) -> Result<Vec<(&str, &str)>, Invalid> {
    let mut pairs = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace());
        if rest.is_empty() {
            return Ok(pairs);
        }
        let key = &rest[..rest.find(['=', ',', '\n', '\r']).unwrap_or(rest.len())];
        let Some(after_key) = rest[key.len()..].strip_prefix('=').filter(|_| !key.is_empty())
        else {
            let option = until_separator(rest).trim();
            return Err(Invalid::value(option, "option", "write it as `key=value`"));
        };
        let key = key.trim();
        let (value, after) = take_value(after_key).map_err(|error| error.within(key))?;
        pairs.push((key, value));
        rest = after;
    }
}

/// A key in lower case and without `_` and `-`, so that its spellings compare equal.
pub fn plain_key(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}

/// Says that `key` is none of `keys`.
pub fn unknown(key: &str, keys: &[&str]) -> Invalid {
    Invalid::value(key, "option", format_args!("write {}", one_of(keys)))
}

pub(crate) fn path(value: &str) -> Result<PathBuf, Invalid> {
    if value.is_empty() {
        return Err(Invalid::value(value, "path", "it is empty"));
    }
    Ok(value.into())
}

fn until_separator(text: &str) -> &str {
    &text[..text.find([',', '\n', '\r']).unwrap_or(text.len())]
}

/// Returns the value with which `text` begins, and what follows it.
fn take_value(text: &str) -> Result<(&str, &str), Invalid> {
    let unindented = text.trim_start_matches([' ', '\t']);
    let Some(quote) = unindented.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let (value, after) = text.split_at(end_of_bare_value(text));
        return Ok((value.trim(), after));
    };
    let invalid = |advice| Invalid::value(unindented, "value", advice);
    match unindented[1..].split_once(quote) {
        None => Err(invalid(format!("the closing {quote} is missing"))),
        Some((value, after)) if after.starts_with(|c: char| c != ',' && !c.is_whitespace()) => {
            Err(invalid(format!("put a comma after the closing quote of {value:?}")))
        }
        Some(parts) => Ok(parts),
    }
}

/// Finds the end of a value without quotes. The value may hold blanks, as in `5 ms`, so it ends at a
/// separator or before the next `key=`.
fn end_of_bare_value(text: &str) -> usize {
    let mut last_blank = None;
    let mut is_after_blank = false;
    for (at, c) in text.char_indices() {
        match (c, last_blank) {
            (',' | '\n' | '\r', _) => return at,
            ('=', Some(before_key)) => return before_key,
            _ if is_after_blank && !c.is_whitespace() => last_blank = Some(at),
            _ => {}
        }
        is_after_blank = c.is_whitespace();
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_as_people_type_them() {
        let expected = vec![("name", "a b"), ("filename", "c, d.jfr"), ("*#threshold", "5 ms")];
        for text in [
            "name=a b,filename=\"c, d.jfr\",*#threshold=5 ms",
            "\u{feff} name = a b , filename = 'c, d.jfr' ,, *#threshold = 5 ms,",
            "name=a b\r\nfilename='c, d.jfr'\r\n*#threshold=5 ms\r\n",
            "name=a b filename='c, d.jfr' *#threshold=5 ms",
            "name = a b  filename = 'c, d.jfr'\t*#threshold =5 ms",
        ] {
            assert_eq!(split(text), Ok(expected.clone()), "{text}");
        }
        assert_eq!(split(" "), Ok(vec![]));
        assert_eq!(split("a=b=c d= e=f"), Ok(vec![("a", "b=c"), ("d", ""), ("e", "f")]));
    }

    #[test]
    fn a_malformed_option_is_named() {
        let message = |text| split(text).unwrap_err().to_string();
        assert_eq!(message("a=b,disk"), "\"disk\" is not a valid option: write it as `key=value`");
        assert!(message("name=\"a").contains("the closing \" is missing"));
        assert!(message("name='a'b").contains("comma after the closing quote"));
    }
}
