//! The clients whose request is still arriving, or is waiting for a worker. They need no thread.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use jfr_annotations::Escaped;
use jfr_core::descriptors::OwnDescriptor;
use jfr_format::attach::{Client, MAX_REQUEST, Request, write_jcmd_reply};

use super::workers::SocketWorkers;
use super::{answer, system};

/// How long a client may take to send its request, and then wait for a worker.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The JDK's status for a version of the protocol that it does not know.
const BAD_VERSION: i32 = 101;

#[derive(Default)]
pub(super) struct PendingClients {
    /// The oldest first.
    queue: VecDeque<PendingClient>,
}

struct PendingClient {
    stream: OwnDescriptor<UnixStream>,
    deadline: Instant,
    received: Vec<u8>,
    command: Option<(Client, String)>,
}

impl PendingClients {
    pub(super) const CAPACITY: usize = 64;

    /// Adds a new connection, or closes it if its user is neither the process's nor root. When the
    /// queue is full, the oldest client with an incomplete request is dropped, or else the oldest
    /// of all.
    pub(super) fn add(&mut self, stream: OwnDescriptor<UnixStream>) {
        let is_trusted = stream
            .with(system::peer_user)
            .is_ok_and(|user| user == 0 || user == system::identity().0);
        if !is_trusted || stream.with(|it| it.set_nonblocking(true)).is_err() {
            return;
        }
        if self.queue.len() == Self::CAPACITY {
            let stalled = self.queue.iter().position(|pending| pending.command.is_none());
            if let Some(oldest) = self.queue.remove(stalled.unwrap_or(0)) {
                oldest.reply_busy();
            }
        }
        self.queue.push_back(PendingClient {
            stream,
            deadline: Instant::now() + REQUEST_TIMEOUT,
            received: Vec::new(),
            command: None,
        });
    }

    /// Reads what has arrived, hands complete commands to free workers, and drops the clients whose
    /// deadline has passed.
    pub(super) fn dispatch(&mut self, workers: &mut SocketWorkers) {
        for mut pending in std::mem::take(&mut self.queue) {
            if pending.command.is_none() {
                let stays = pending.receive();
                if !stays {
                    continue;
                }
            }
            let has_worker = pending.command.is_some() && workers.make_room();
            if has_worker && let Some((client, line)) = pending.command {
                workers.serve(pending.stream, client, line);
            } else if Instant::now() >= pending.deadline {
                pending.reply_busy();
            } else {
                self.queue.push_back(pending);
            }
        }
    }

    pub(super) fn has_complete_requests(&self) -> bool {
        self.queue.iter().any(|pending| pending.command.is_some())
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.queue.front().map(|pending| pending.deadline)
    }

    /// The sockets of the clients whose request is incomplete.
    pub(super) fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let unfinished = self.queue.iter().filter(|pending| pending.command.is_none());
        unfinished.filter_map(|pending| Some(pending.stream.get().ok()?.as_fd()))
    }
}

impl PendingClient {
    /// Reads what has arrived, without waiting. Returns `false` if the client is to be dropped,
    /// because it has gone or its request is bad.
    fn receive(&mut self) -> bool {
        let Ok(mut stream) = self.stream.get() else { return false };
        let before = self.received.len();
        let read = stream.take((MAX_REQUEST - before) as u64).read_to_end(&mut self.received);
        let more_may_come = read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        if self.received.len() == before {
            return more_may_come;
        }
        let (status, text) = match Request::read(&mut &self.received[..]) {
            Ok(Request::Command(client, line)) => {
                self.command = Some((client, line));
                self.received = Vec::new();
                return true;
            }
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return more_may_come,
            Err(error) => (-1, format!("Bad request: {error}.\n")),
            Ok(Request::UnknownOperation(name)) => {
                (-1, format!("Operation {:.64} not recognized!", Escaped(&name)))
            }
            Ok(Request::UnknownVersion) => (BAD_VERSION, String::new()),
        };
        _ = write_jcmd_reply(&mut stream, status, &text);
        false
    }

    /// Tells a client with a complete request that no worker is free.
    fn reply_busy(&self) {
        if let Some((client, _)) = self.command
            && let Ok(mut stream) = self.stream.get()
        {
            _ = answer::refuse(
                &mut stream,
                client,
                "The program is busy with other commands. Try again.\n",
            );
        }
    }
}
