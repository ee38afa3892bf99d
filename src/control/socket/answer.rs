//! Answers one command line in the form that its client reads.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use jfr_format::attach::{self, Client, ReplyWriter, write_jcmd_reply};

use crate::control::text::{self, Refusal};
use crate::control::{Outcome, Verb};

pub(super) fn answer(out: &mut dyn Write, client: Client, line: &str) -> io::Result<()> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let (command, options) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if client == Client::Jcmd {
        return match text::reply(command, options) {
            Ok(text) => write_jcmd_reply(out, 0, &text),
            Err(refusal) => write_jcmd_reply(out, refusal.status, &refusal.text),
        };
    }
    let mut reply = ReplyWriter::begin(out)?;
    let ending = match command {
        attach::DOWNLOAD => download(&mut reply, options)?,
        attach::METADATA => {
            reply.write_all(&jfr_core::metadata_chunk())?;
            Ok(String::new())
        }
        attach::REPOSITORY => match jfr_core::repository_folder() {
            Some(folder) => {
                reply.write_all(
                    std::path::absolute(&folder).unwrap_or(folder).as_os_str().as_bytes(),
                )?;
                Ok(String::new())
            }
            None => {
                Err(Refusal::new("No recording is on disk. Use JFR.start to start a recording."))
            }
        },
        _ => text::reply(command, options),
    };
    reply.finish(ending.as_deref().map_err(|refusal| &*refusal.text))
}

/// Says that the command has not been run.
pub(super) fn turn_down(out: &mut dyn Write, client: Client, reason: &str) -> io::Result<()> {
    match client {
        Client::Jcmd => write_jcmd_reply(out, -1, reason),
        Client::Rjfr => ReplyWriter::begin(out)?.finish(Err(reason)),
    }
}

fn download(
    reply: &mut ReplyWriter<&mut dyn Write>,
    options: &str,
) -> io::Result<Result<String, Refusal>> {
    let dump = match text::run(Verb::Download, options) {
        Ok(Outcome::Download(dump)) => dump,
        other => return Ok(other.map(|outcome| text::render(&outcome))),
    };
    reply.file_name(&dump.default_name())?;
    Ok(match dump.write_to(reply) {
        Ok(dumped) => Ok(text::dump_warnings(&dumped)),
        Err(error) => Err(Refusal::of(Verb::Download, &[], &error.into())),
    })
}
