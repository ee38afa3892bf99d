//! Turns arguments, which a shell has split, into one line that the program splits in the same places.

use jfr_annotations::options::{plain_key, split};

use crate::misuse::Misuse;

#[derive(Debug, Default)]
pub(crate) struct CommandOptions(Vec<(String, String)>);

impl CommandOptions {
    pub(crate) fn parse(arguments: &[String]) -> Result<Self, Misuse> {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for argument in arguments {
            match (argument.split_once('='), pairs.last_mut()) {
                (Some((key, value)), _) => {
                    let found = as_option_string(argument, value);
                    let found = found.unwrap_or_else(|| vec![(key.trim(), value)]);
                    pairs.extend(found.into_iter().map(|(key, value)| (key.into(), value.into())));
                }
                (None, _) if argument.eq_ignore_ascii_case("verbose") => {
                    pairs.push((argument.clone(), "true".into()))
                }
                // The unit of `5 ms`, typed without quotes as jcmd allows.
                (None, Some((_, value))) if value.parse::<f64>().is_ok() => {
                    *value = format!("{value} {argument}");
                }
                (None, _) => {
                    return Err(Misuse(format!(
                        "{argument:?} is not of the form option=value; put a value with blanks in quotes"
                    )));
                }
            }
        }
        Ok(Self(pairs))
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.pairs().any(|(given, _)| plain_key(given) == key)
    }

    pub(crate) fn line(&self, command: &str) -> Result<String, Misuse> {
        let options: Result<Vec<_>, _> =
            self.pairs().map(|(key, value)| quote(key, value)).collect();
        Ok(format!("{command} {}", options?.join(",")))
    }
}

/// The options in an argument that is written for `JFR_START` or jcmd: `name=a,maxage=1h` or `name="a b"`.
fn as_option_string<'a>(argument: &'a str, value: &str) -> Option<Vec<(&'a str, &'a str)>> {
    let pairs = split(argument).ok()?;
    let is_key = |key: &str| {
        key.contains('#') || plain_key(key).bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let is_meant = pairs.len() > 1 || value.starts_with(['"', '\'']);
    (is_meant && pairs.iter().all(|(key, _)| is_key(key))).then_some(pairs)
}

/// The grammar has no escapes, so this takes the first form that reads back as it was.
fn quote(key: &str, value: &str) -> Result<String, Misuse> {
    let reads_back = |text: &str, value| split(text).is_ok_and(|pairs| pairs == [(key, value)]);
    if !reads_back(&format!("{key}="), "") {
        return Err(Misuse(format!("{key:?} is not the name of an option")));
    }
    let mut forms = ["\"", "'", ""].into_iter().map(|mark| format!("{key}={mark}{value}{mark}"));
    forms.find(|form| reads_back(form, value)).ok_or_else(|| {
        Misuse(format!(
            "the value of {key} cannot be sent: leave out one of its two kinds of quotes"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(arguments: &[&str]) -> Result<String, Misuse> {
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        CommandOptions::parse(&arguments)?.line("")
    }

    #[test]
    fn a_value_arrives_as_it_was_given() {
        for value in ["a b, c", " a ", "", "it's", "\"a\" b", "it's \"a\"", "/a b/c=d,e", "a\nb"] {
            let line = line(&[&format!("name={value}"), "disk=true"]).unwrap();
            assert_eq!(split(&line).unwrap(), [("name", value), ("disk", "true")]);
        }
    }

    #[test]
    fn the_spellings_of_jcmd_and_the_environment_mean_the_same() {
        let expected = line(&["name=a b", "*#threshold=5 ms"]).unwrap();
        assert_eq!(line(&["name=a b,*#threshold=5 ms"]).unwrap(), expected);
        assert_eq!(line(&["name=\"a b\"", "*#threshold=5", "ms"]).unwrap(), expected);
    }

    #[test]
    fn what_would_arrive_changed_is_refused() {
        for arguments in [&["name=a", "disk"][..], &["=a"], &["a,b=c"], &["name=it's, \"a\""]] {
            assert!(line(arguments).is_err(), "{arguments:?}");
        }
    }
}
