//! Answers one command line in the form that its client reads.

use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;

use jfr_core::{PreparedDump, descriptors};
use jfr_format::attach::{self, Client, ReplyWriter, write_jcmd_reply};

use crate::control::text::{self, Refusal};
use crate::control::{Outcome, Verb};

/// What a command has come to, before it is sent.
enum Answer {
    Text(Result<String, Refusal>),
    Bytes(Vec<u8>),
    Dump(Box<PreparedDump>),
}

pub(super) fn answer(out: &mut dyn Write, client: Client, line: &str) -> io::Result<()> {
    // A command may log, and the logger is the program's code.
    let answer = match descriptors::run_programs_code("jfr-command", || run(client, line)) {
        Ok(answer) => answer,
        Err(cause) => return turn_down(out, client, &no_thread(&cause)),
    };
    if let (Client::Jcmd, Answer::Text(text)) = (client, &answer) {
        return match text {
            Ok(text) => write_jcmd_reply(out, 0, text),
            Err(refusal) => write_jcmd_reply(out, refusal.status, &refusal.text),
        };
    }
    let mut reply = ReplyWriter::begin(out)?;
    let ending = match answer {
        Answer::Text(text) => text,
        Answer::Bytes(bytes) => {
            reply.write_all(&bytes)?;
            Ok(String::new())
        }
        Answer::Dump(dump) => {
            reply.file_name(&dump.default_name())?;
            match dump.write_to(&mut reply) {
                Ok(dumped) => Ok(text::dump_warnings(&dumped)),
                Err(error) => Err(Refusal::of(Verb::Download, &[], &error.into())),
            }
        }
    };
    reply.finish(ending.as_deref().map_err(|refusal| &*refusal.text))
}

/// `jcmd` can only be sent text, so it has only the commands that give that.
fn run(client: Client, line: &str) -> Answer {
    let line = line.trim_start_matches('\u{feff}').trim();
    let (command, options) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    match (client, command) {
        (Client::Rjfr, attach::DOWNLOAD) => match text::run(Verb::Download, options) {
            Ok(Outcome::Download(dump)) => Answer::Dump(Box::new(dump)),
            other => Answer::Text(other.map(|outcome| text::render(&outcome))),
        },
        (Client::Rjfr, attach::METADATA) => Answer::Bytes(jfr_core::metadata_chunk()),
        (Client::Rjfr, attach::REPOSITORY) => match jfr_core::repository_folder() {
            Some(folder) => {
                let folder = std::path::absolute(&folder).unwrap_or(folder);
                Answer::Bytes(folder.into_os_string().into_vec())
            }
            None => Answer::Text(Err(Refusal::new(
                "No recording is on disk. Use JFR.start to start a recording.",
            ))),
        },
        _ => Answer::Text(text::reply(command, options)),
    }
}

/// The reason for a command that no thread could be started for.
pub(super) fn no_thread(cause: &io::Error) -> String {
    format!("Could not start a thread: {cause}.\n")
}

/// Says that the command has not been run.
pub(super) fn turn_down(out: &mut dyn Write, client: Client, reason: &str) -> io::Result<()> {
    match client {
        Client::Jcmd => write_jcmd_reply(out, -1, reason),
        Client::Rjfr => ReplyWriter::begin(out)?.finish(Err(reason)),
    }
}
