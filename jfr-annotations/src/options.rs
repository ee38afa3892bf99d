//! The grammar of option strings: `name=a,filename="b, c.jfr",demo.Call#threshold=5 ms`.

use crate::Invalid;

/// Splits an option string into keys and values.
///
/// Commas or line ends stand between options, and blanks around keys and values mean nothing. A
/// value in `"` or `'` is taken as it is.
pub fn split(text: &str) -> Result<Vec<(&str, &str)>, Invalid> {
    let mut pairs = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace());
        if rest.is_empty() {
            return Ok(pairs);
        }
        let option = until_separator(rest);
        let Some((key, _)) = option.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            return Err(Invalid::value(option.trim(), "option", "write it as `key=value`"));
        };
        let after_key = rest[key.len() + 1..].trim_start_matches([' ', '\t']);
        let key = key.trim();
        let (value, after) = take_value(after_key).map_err(|error| error.within(key))?;
        pairs.push((key, value));
        rest = after;
    }
}

/// A key without what people vary: letter case, `_` and `-`.
pub fn plain_key(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}

fn until_separator(text: &str) -> &str {
    &text[..text.find([',', '\n', '\r']).unwrap_or(text.len())]
}

/// Returns the value with which `text` begins, and what follows it.
fn take_value(text: &str) -> Result<(&str, &str), Invalid> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let value = until_separator(text);
        // `a=b c=d`, as jcmd takes it, would else make a silent file name of all the rest.
        if value.split_whitespace().skip(1).any(|word| word.contains('=')) {
            let advice = "put a comma between options, or quotes around the value";
            return Err(Invalid::value(value, "value", advice));
        }
        return Ok((value.trim(), &text[value.len()..]));
    };
    match text[1..].split_once(quote) {
        None => Err(Invalid::value(text, "value", format_args!("the closing {quote} is missing"))),
        Some((value, after)) if until_separator(after).trim().is_empty() => Ok((value, after)),
        Some(_) => Err(Invalid::value(text, "value", "put a comma after the closing quote")),
    }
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
        ] {
            assert_eq!(split(text), Ok(expected.clone()), "{text}");
        }
        assert_eq!(split(" "), Ok(vec![]));
    }

    #[test]
    fn a_malformed_option_is_named() {
        let message = |text| split(text).unwrap_err().to_string();
        assert_eq!(message("a=b,disk"), "\"disk\" is not a valid option: write it as `key=value`");
        assert!(message("name=\"a").contains("the closing \" is missing"));
        assert!(message("name='a'b").contains("comma after the closing quote"));
        assert!(message("filename=a.jfr maxsize=1m").contains("comma between options"));
    }
}
