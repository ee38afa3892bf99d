//! Replies. Each begins with a decimal status and a newline.
//!
//! For `jcmd`, text follows until the connection closes. For `rjfr` the status is 0, and frames follow:
//! a kind, a 32-bit big-endian length, and that many bytes. The last frame is `DONE` or `FAILED`, so a
//! reply that was cut is noticed.

use std::io::{self, BufRead, Write};

const FILE_NAME: u8 = b'N';
const DATA: u8 = b'D';
const DONE: u8 = b'K';
const FAILED: u8 = b'F';

const MAX_FRAME: usize = 64 << 20;

/// Answers `jcmd`, which treats any status but 0 as a failure.
pub fn write_jcmd_reply(out: &mut dyn Write, status: i32, text: &str) -> io::Result<()> {
    out.write_all(format!("{status}\n{text}").as_bytes())
}

/// Answers `rjfr`. What is written to it becomes the reply's bytes.
#[derive(Debug)]
pub struct ReplyWriter<W: Write>(W);

impl<W: Write> ReplyWriter<W> {
    /// Writes the status.
    pub fn begin(mut out: W) -> io::Result<Self> {
        out.write_all(b"0\n")?;
        Ok(ReplyWriter(out))
    }

    /// Suggests a name for the bytes that follow.
    pub fn file_name(&mut self, name: &str) -> io::Result<()> {
        self.frame(FILE_NAME, name.as_bytes())
    }

    /// Ends the reply with its text, or with the reason why the command failed.
    pub fn finish(mut self, outcome: Result<&str, &str>) -> io::Result<()> {
        let (kind, text) = outcome.map_or_else(|text| (FAILED, text), |text| (DONE, text));
        self.frame(kind, &text.as_bytes()[..text.floor_char_boundary(MAX_FRAME)])?;
        self.0.flush()
    }

    fn frame(&mut self, kind: u8, bytes: &[u8]) -> io::Result<()> {
        let [a, b, c, d] = (bytes.len() as u32).to_be_bytes();
        self.0.write_all(&[kind, a, b, c, d])?;
        self.0.write_all(bytes)
    }
}

impl<W: Write> Write for ReplyWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(MAX_FRAME);
        self.frame(DATA, &bytes[..length])?;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A whole reply to `rjfr`, without its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The closing text, or the reason why the command failed. Bytes before a failure are worthless.
    pub outcome: Result<String, String>,
    /// The name that the program would have given the dump. It comes from another process: check it.
    pub file_name: Option<String>,
}

impl Reply {
    /// Reads a reply, and copies its bytes to `data`.
    ///
    /// Fails with `UnexpectedEof` if it was cut, and with `InvalidData` if a JVM or anything else answered.
    pub fn read(input: &mut dyn BufRead, data: &mut dyn Write) -> io::Result<Reply> {
        let mut status = [0; 2];
        input.read_exact(&mut status).map_err(explain_early_end)?;
        if &status != b"0\n" {
            return Err(not_our_reply());
        }
        let mut file_name = None;
        loop {
            let mut head = [0; 5];
            input.read_exact(&mut head).map_err(explain_early_end)?;
            let [kind, length @ ..] = head;
            let length = u64::from(u32::from_be_bytes(length));
            if ![FILE_NAME, DATA, DONE, FAILED].contains(&kind) || length > MAX_FRAME as u64 {
                return Err(not_our_reply());
            }
            let mut text = Vec::new();
            let out: &mut dyn Write = if kind == DATA { &mut *data } else { &mut text };
            copy(input, length as usize, out)?;
            let text = String::from_utf8_lossy(&text).into_owned();
            match kind {
                FILE_NAME => file_name = Some(text),
                DONE => return Ok(Reply { outcome: Ok(text), file_name }),
                FAILED => return Ok(Reply { outcome: Err(text), file_name }),
                _ => {}
            }
        }
    }
}

/// Copies straight from the reader's buffer, whose size the caller chose.
fn copy(input: &mut dyn BufRead, mut length: usize, out: &mut dyn Write) -> io::Result<()> {
    while length > 0 {
        let bytes = match input.fill_buf() {
            Ok([]) => return Err(explain_early_end(io::ErrorKind::UnexpectedEof.into())),
            Ok(bytes) => &bytes[..bytes.len().min(length)],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(explain_early_end(error)),
        };
        out.write_all(bytes)?;
        let copied = bytes.len();
        input.consume(copied);
        length -= copied;
    }
    Ok(())
}

fn explain_early_end(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => io::Error::new(
            io::ErrorKind::UnexpectedEof,
            "the program closed the connection before its reply ended",
        ),
        _ => error,
    }
}

fn not_our_reply() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "what answered is not a Rust program that uses jfr; for a JVM use jcmd",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_read_whole_or_not_at_all() {
        let mut bytes = Vec::new();
        let mut writer = ReplyWriter::begin(&mut bytes).unwrap();
        writer.file_name("a.jfr").unwrap();
        writer.write_all(b"one").unwrap();
        writer.write_all(b"two").unwrap();
        writer.finish(Err("full")).unwrap();

        let mut data = Vec::new();
        let reply = Reply::read(&mut &bytes[..], &mut data).unwrap();
        assert_eq!(reply, Reply { outcome: Err("full".into()), file_name: Some("a.jfr".into()) });
        assert_eq!(data, b"onetwo");
        for cut in 0..bytes.len() {
            let error = Reply::read(&mut &bytes[..cut], &mut io::sink()).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
        }
    }
}
