//! Answers one command line in the form that its client reads.

use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;

use jfr_core::{PreparedDump, descriptors};
use jfr_format::attach::{self, Client, ReplyWriter, write_jcmd_reply};

use crate::control::text::{self, Refusal};
use crate::control::{Outcome, Verb};

/// A command's result, before it is sent.
enum CommandResult {
    Text(Result<String, Refusal>),
    Bytes(Vec<u8>),
    Dump(Box<PreparedDump>),
}

/// Runs the command, and writes its reply to `out`.
pub(super) fn answer(out: &mut dyn Write, client: Client, line: &str) -> io::Result<()> {
    // A command may log, and the logger is the program's code.
    let answer = match descriptors::run_programs_code("jfr-command", || run(client, line)) {
        Ok(answer) => answer,
        Err(cause) => return refuse(out, client, &no_thread(&cause)),
    };
    if let (Client::Jcmd, CommandResult::Text(text)) = (client, &answer) {
        return match text {
            Ok(text) => write_jcmd_reply(out, 0, text),
            Err(refusal) => write_jcmd_reply(out, refusal.status, &refusal.text),
        };
    }
    let mut reply = ReplyWriter::begin(out)?;
    let ending = match answer {
        CommandResult::Text(text) => text,
        CommandResult::Bytes(bytes) => {
            reply.write_all(&bytes)?;
            Ok(String::new())
        }
        CommandResult::Dump(dump) => {
            reply.file_name(&dump.default_name())?;
            match dump.write_to(&mut reply) {
                Ok(dumped) => Ok(text::dump_warnings(&dumped)),
                Err(error) => Err(Refusal::of(Verb::Download, &[], &error.into())),
            }
        }
    };
    reply.finish(ending.as_deref().map_err(|refusal| &*refusal.text))
}

/// Runs a command line. Commands that answer with bytes are only for `rjfr`, since `jcmd` takes
/// only text.
fn run(client: Client, line: &str) -> CommandResult {
    let line = line.trim_start_matches('\u{feff}').trim();
    let (command, options) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    match (client, command) {
        (Client::Rjfr, attach::DOWNLOAD) => match text::run(Verb::Download, options) {
            Ok(Outcome::Download(dump)) => CommandResult::Dump(Box::new(dump)),
            other => CommandResult::Text(other.map(|outcome| text::render(&outcome))),
        },
        (Client::Rjfr, attach::METADATA) => CommandResult::Bytes(jfr_core::metadata_chunk()),
        (Client::Rjfr, attach::REPOSITORY) => match jfr_core::repository_folder() {
            Some(folder) => {
                let folder = std::path::absolute(&folder).unwrap_or(folder);
                CommandResult::Bytes(folder.into_os_string().into_vec())
            }
            None => CommandResult::Text(Err(Refusal::new(
                "No recording is on disk. Use JFR.start to start a recording.",
            ))),
        },
        _ => CommandResult::Text(text::reply(command, options)),
    }
}

/// The reason to give for a command that got no thread.
pub(super) fn no_thread(cause: &io::Error) -> String {
    format!("Could not start a thread: {cause}.\n")
}

/// Tells the client that its command has not been run.
pub(super) fn refuse(out: &mut dyn Write, client: Client, reason: &str) -> io::Result<()> {
    match client {
        Client::Jcmd => write_jcmd_reply(out, -1, reason),
        Client::Rjfr => ReplyWriter::begin(out)?.finish(Err(reason)),
    }
}
