//! Clients whose request is still coming, or waits for a worker. They cost no thread.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use jfr_core::descriptors::OwnDescriptor;
use jfr_format::attach::{Client, Escaped, MAX_REQUEST, Request, write_jcmd_reply};

use super::workers::Workers;
use super::{answer, system};

/// How long a client may take to send its request, and then wait for a worker.
const PATIENCE: Duration = Duration::from_secs(10);
/// The JDK's status for a version of the protocol that it does not know.
const BAD_VERSION: i32 = 101;

#[derive(Default)]
pub(super) struct Lobby {
    /// The oldest first.
    guests: VecDeque<Guest>,
}

struct Guest {
    stream: OwnDescriptor<UnixStream>,
    deadline: Instant,
    received: Vec<u8>,
    command: Option<(Client, String)>,
}

impl Lobby {
    pub(super) const PLACES: usize = 64;

    /// Hangs up on all but the process's user and root. If there is no room, whoever has stalled longest goes.
    pub(super) fn admit(&mut self, stream: OwnDescriptor<UnixStream>) {
        let is_trusted = stream
            .with(system::peer_user)
            .is_ok_and(|user| user == 0 || user == system::identity().0);
        if !is_trusted || stream.with(|it| it.set_nonblocking(true)).is_err() {
            return;
        }
        if self.guests.len() == Self::PLACES {
            let stalled = self.guests.iter().position(|guest| guest.command.is_none());
            self.guests.remove(stalled.unwrap_or(0)).iter().for_each(Guest::send_away);
        }
        self.guests.push_back(Guest {
            stream,
            deadline: Instant::now() + PATIENCE,
            received: Vec::new(),
            command: None,
        });
    }

    /// Reads what has come, and passes on each whole command for which there is a worker.
    pub(super) fn attend(&mut self, workers: &mut Workers) {
        for mut guest in std::mem::take(&mut self.guests) {
            if guest.command.is_none() && !guest.receive() {
                continue;
            }
            if let Some((client, line)) = guest.command.take_if(|_| workers.make_room()) {
                workers.serve(guest.stream, client, line);
            } else if Instant::now() >= guest.deadline {
                guest.send_away();
            } else {
                self.guests.push_back(guest);
            }
        }
    }

    pub(super) fn has_whole_requests(&self) -> bool {
        self.guests.iter().any(|guest| guest.command.is_some())
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.guests.front().map(|guest| guest.deadline)
    }

    /// Those from which more is expected.
    pub(super) fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let unfinished = self.guests.iter().filter(|guest| guest.command.is_none());
        unfinished.filter_map(|guest| Some(guest.stream.get().ok()?.as_fd()))
    }
}

impl Guest {
    /// Takes what can be had without waiting. False if that ends the matter.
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

    fn send_away(&self) {
        if let Some((client, _)) = self.command
            && let Ok(mut stream) = self.stream.get()
        {
            _ = answer::turn_down(
                &mut stream,
                client,
                "The program is busy with other commands. Try again.\n",
            );
        }
    }
}
