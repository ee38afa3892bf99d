//! One command and its reply, and why there was none.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Error, Result, anyhow, bail, ensure};
use jfr_annotations::quantity::format_timespan;
use jfr_format::attach::{Client, Reply, Request};

use super::{Process, system};
use crate::misuse::Misuse;

/// How long a program may be silent, as it is while it writes a dump to its own disk.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// How long to wait for a stopped process to go on. A tracer stops a process for a moment at a time.
const STOPPED_TIMEOUT: Duration = Duration::from_secs(1);
const BUFFER: usize = 256 << 10;
/// The most that a reply may hold if it is not passed on as it comes.
const MAX_REPLY: usize = 256 << 20;

/// The way to a program. Each command opens its socket anew.
#[derive(Debug)]
pub(crate) struct Connection<'a> {
    pub(crate) process: &'a Process,
    pub(crate) timeout: Duration,
}

/// The bytes of a reply, or the program's reason for giving none.
pub(crate) type Answer = Result<Vec<u8>, String>;

impl Connection<'_> {
    /// Gives a command, and copies the bytes of its reply to `data`.
    pub(crate) fn ask(&self, line: &str, data: &mut dyn Write) -> Result<Reply> {
        let mut request = Vec::new();
        Request::write(&mut request, Client::Rjfr, line).map_err(|e| Misuse(e.to_string()))?;
        let mut stream = self.open()?;
        stream.write_all(&request).map_err(|error| self.no_reply(&error))?;
        let mut data = FailureTracker { out: data, has_failed: false };
        Reply::read(&mut BufReader::with_capacity(BUFFER, stream), &mut data).map_err(|error| {
            if data.has_failed {
                Error::new(error).context("cannot write what the program sends")
            } else {
                self.no_reply(&error)
            }
        })
    }

    /// Gives a command whose reply is small enough to keep.
    pub(crate) fn fetch(&self, line: &str) -> Result<Answer> {
        let mut kept = BoundedBuffer(Vec::new());
        Ok(self.ask(line, &mut kept)?.outcome.map(|_| kept.0))
    }

    fn open(&self) -> Result<impl Read + Write + use<>> {
        let Process { pid, user, .. } = *self.process;
        let caller = Process::caller()?;
        ensure!(
            self.process.admits(&caller),
            "no permission: process {pid} belongs to user {user}, and only that user and root may control it"
        );
        ensure!(
            self.process.has_control_thread() || !self.process.has_jvm(),
            "process {pid} is a JVM: use jcmd"
        );
        // A command that was sent now would run whenever the process goes on.
        let began = Instant::now();
        while self.process.is_stopped() {
            ensure!(
                began.elapsed() < STOPPED_TIMEOUT,
                "process {pid} is stopped, by a signal or a debugger, and cannot answer"
            );
            thread::sleep(Duration::from_millis(10));
        }
        let path = self.process.socket();
        let (stream, peer) =
            system::connect(&path, self.timeout).map_err(|error| self.no_socket(&error))?;
        // In the `/proc` of another namespace, ids differ from those that the socket reports.
        let is_other_process = peer.pid != pid && caller.pid == process::id();
        // The process may have given up root since it opened the socket.
        if is_other_process || (peer.user != user && peer.user != 0) {
            bail!(
                "{} is not the socket of process {pid}: another process, of user {}, listens there",
                path.display(),
                peer.user
            );
        }
        Ok(stream)
    }

    fn no_socket(&self, error: &io::Error) -> Error {
        let pid = self.process.pid;
        let is_hidden = self.process.root().is_err_and(|e| e.kind() == ErrorKind::PermissionDenied);
        match error.kind() {
            ErrorKind::WouldBlock => anyhow!("process {pid} takes no connection: timed out"),
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
                if !self.process.has_control_thread() {
                    anyhow!(
                        "process {pid} has no control socket: the program must call jfr::init(), \
                         and JFR_CONTROL must not be off"
                    )
                } else if is_hidden {
                    anyhow!(
                        "no permission to look into /proc/{pid}/root: run as the process's user and \
                         group, or with CAP_SYS_PTRACE"
                    )
                } else {
                    anyhow!(
                        "process {pid} has called jfr::init(), but has no control socket: it must \
                         be able to write in its /tmp"
                    )
                }
            }
            _ => anyhow!("cannot connect to {}: {error}", self.process.socket().display()),
        }
    }

    /// Keeps only the error's text, since a broken pipe among the causes would count as success.
    fn no_reply(&self, error: &io::Error) -> Error {
        let pid = self.process.pid;
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => anyhow!(
                "timed out: process {pid} has been silent for {}, and may still carry out the command",
                format_timespan(self.timeout)
            ),
            _ => anyhow!("no whole reply from process {pid}: {error}"),
        }
    }
}

/// Tells a fault of the output from one of the socket.
struct FailureTracker<'a> {
    out: &'a mut dyn Write,
    has_failed: bool,
}

impl Write for FailureTracker<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write_all(bytes);
        self.has_failed |= written.is_err();
        written.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

struct BoundedBuffer(Vec<u8>);

impl Write for BoundedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_REPLY {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_REPLY >> 20)));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
