//! The reply to a command that failed: the JDK's sentence where it has one, and the cause.

use std::process;

use jfr_annotations::Escaped;
use jfr_core::Recording;

use crate::control::command::value_of;
use crate::control::{Failure, FailureKind, Verb};

const USE_CHECK: &str = "Use JFR.check without options to see list of all available recordings.";

#[derive(Debug)]
pub(crate) struct Refusal {
    /// The status for `jcmd`. Most failures have status 0, as they do from a JVM.
    pub(crate) status: i32,
    pub(crate) text: String,
}

impl Refusal {
    pub(crate) fn new(text: &str) -> Self {
        Self { status: 0, text: format!("{text}\n") }
    }

    pub(super) fn unknown_command(name: &str) -> Self {
        let text = format!(
            "java.lang.IllegalArgumentException: Unknown diagnostic command '{:.64}'\n\n\
             This is a Rust program. Use jcmd {} help to see its commands.",
            Escaped(name),
            process::id()
        );
        Self { status: -1, ..Self::new(&text) }
    }

    /// Words the failure of a command that had these options.
    pub(crate) fn of(verb: Verb, pairs: &[(&str, &str)], failure: &Failure) -> Self {
        let name = value_of("name", pairs);
        let shown = Escaped(name.unwrap_or_default());
        let cause = Escaped(failure.message.trim_end_matches('.'));
        let is_numeric = name
            .is_some_and(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit()));
        let is_missing = failure.kind == FailureKind::NotFound && name.is_some();
        let is_empty = || {
            matches!(failure.kind, FailureKind::NotFound | FailureKind::NoData)
                && Recording::all().is_empty()
        };
        let text = match verb {
            Verb::Start if is_numeric => {
                format!("Name of recording can't be numeric: name={shown}")
            }
            Verb::Start => format!("Could not start recording, {cause}."),
            Verb::Stop if is_missing => format!(
                "Could not stop recording \"{shown}\".\n\nCould not find {shown}. {USE_CHECK}"
            ),
            Verb::Stop if failure.kind == FailureKind::Other => format!(
                "Could not stop recording \"{shown}\": {cause}.\n\n\
                 Its data is kept. Use JFR.stop or JFR.dump with another filename."
            ),
            Verb::Stop if name.is_some() => {
                format!("Could not stop recording \"{shown}\": {cause}.")
            }
            Verb::Stop => format!("Could not stop recording, {cause}."),
            _ if is_missing => format!("Could not find {shown}.\n\n{USE_CHECK}"),
            Verb::Dump | Verb::Download if is_empty() => {
                "No recordings to dump from. Use JFR.start to start a recording.".into()
            }
            Verb::Dump | Verb::Download => format!("Dump failed, {cause}."),
            Verb::Flows if failure.kind == FailureKind::NoData => format!("{cause}."),
            Verb::Change => format!("Could not change recording, {cause}."),
            Verb::Configure => {
                return Self { status: -1, ..Self::new(&format!("Could not configure, {cause}.")) };
            }
            _ => format!("Command failed, {cause}."),
        };
        Self::new(&text)
    }
}
