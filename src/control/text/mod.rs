//! Commands as lines of text, with the JDK's names and replies.

mod check;
mod escaped;
mod help;
mod refusal;
mod render;

use jfr_annotations::options;

use super::{Caller, Command, Outcome, Verb};
pub(super) use escaped::Escaped;
pub(super) use refusal::Refusal;
pub(super) use render::{dump_warnings, render};

/// Runs a command such as `JFR.start`.
pub(super) fn reply(command: &str, options: &str) -> Result<String, Refusal> {
    let options = options.trim();
    if command.is_empty() || command.eq_ignore_ascii_case("help") {
        return help::help(options);
    }
    let topic = help::topic(command)?;
    if matches!(options, "-h" | "-help" | "--help") {
        return Ok(topic.to_string());
    }
    run(topic.verb, options).map(|outcome| render(&outcome))
}

pub(super) fn run(verb: Verb, options: &str) -> Result<Outcome, Refusal> {
    // As in the JDK, `verbose` alone means `verbose=true`.
    let options: String = match verb {
        Verb::Check => options
            .split_inclusive(' ')
            .map(|word| if word.trim() == "verbose" { "verbose=true " } else { word })
            .collect(),
        _ => options.to_owned(),
    };
    let pairs =
        options::split(&options).map_err(|invalid| Refusal::of(verb, &[], &invalid.into()))?;
    Command::new(verb, &pairs, Caller::Socket)
        .and_then(Command::run)
        .map_err(|failure| Refusal::of(verb, &pairs, &failure))
}
