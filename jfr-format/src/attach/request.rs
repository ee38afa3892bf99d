//! A request: a version, an operation and three arguments, each ended by NUL.

use std::io::{self, BufRead, Read, Write};

/// The most bytes that a request may have.
pub const MAX_REQUEST: usize = 256 * 1024;

/// Who asks, which decides the form of the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Reads what [`write_jcmd_reply`](super::write_jcmd_reply) writes.
    Jcmd,
    /// Reads a [`Reply`](super::Reply).
    Rjfr,
}

/// What a client asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// A command line such as `JFR.start name=a maxage=10m`.
    Command(Client, String),
    /// Another operation of the JDK's, such as the `getversion` that newer `jcmd`s try first.
    UnknownOperation(String),
    /// Anything that does not begin with version 1.
    UnknownVersion,
}

impl Request {
    /// Sends a command line. Refuses one that is too long or holds a NUL.
    pub fn write(out: &mut dyn Write, client: Client, line: &str) -> io::Result<()> {
        if line.contains('\0') {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "the command holds a NUL character",
            ));
        }
        let operation = if client == Client::Jcmd { "jcmd" } else { "rjfr" };
        let request = format!("1\0{operation}\0{line}\0\0\0");
        if request.len() > MAX_REQUEST {
            return Err(too_long());
        }
        out.write_all(request.as_bytes())
    }

    /// Reads one request, and no further: the client keeps its side open.
    pub fn read(input: &mut dyn BufRead) -> io::Result<Request> {
        let mut input = input.take(MAX_REQUEST as u64);
        for expected in *b"1\0" {
            let mut byte = [0];
            input.read_exact(&mut byte)?;
            if byte != [expected] {
                return Ok(Request::UnknownVersion);
            }
        }
        let mut next = || {
            let mut bytes = Vec::new();
            input.read_until(0, &mut bytes)?;
            if bytes.pop() != Some(0) {
                return Err(if input.limit() == 0 {
                    too_long()
                } else {
                    io::ErrorKind::UnexpectedEof.into()
                });
            }
            Ok(bytes)
        };
        let operation = next()?;
        let line = next()?;
        // The protocol has three arguments, and a command uses only the first.
        next()?;
        next()?;
        let client = match &operation[..] {
            b"jcmd" => Client::Jcmd,
            b"rjfr" => Client::Rjfr,
            other => {
                return Ok(Request::UnknownOperation(String::from_utf8_lossy(other).into_owned()));
            }
        };
        match String::from_utf8(line) {
            Ok(line) => Ok(Request::Command(client, line)),
            Err(_) => Err(io::Error::new(io::ErrorKind::InvalidData, "the command is not UTF-8")),
        }
    }
}

fn too_long() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("the command is longer than {} KiB", MAX_REQUEST / 1024),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_request_is_read_and_a_longer_one_is_refused() {
        let line = "x".repeat(MAX_REQUEST - "1\0rjfr\0\0\0\0".len());
        let mut bytes = Vec::new();
        Request::write(&mut bytes, Client::Rjfr, &line).unwrap();
        assert_eq!(
            Request::read(&mut &bytes[..]).unwrap(),
            Request::Command(Client::Rjfr, line.clone())
        );

        assert!(Request::write(&mut Vec::new(), Client::Rjfr, &(line + "x")).is_err());
        bytes.insert(10, b'x');
        assert!(Request::read(&mut &bytes[..]).unwrap_err().to_string().contains("256 KiB"));
    }
}
