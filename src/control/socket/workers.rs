//! The threads that answer, one for each command, and what keeps a client from holding one.

use std::io::{self, BufWriter, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use jfr_core::descriptors::{self, OwnDescriptor};
use jfr_format::attach::Client;

use super::{answer, lock};

const MAX_WORKERS: usize = 8;
/// The most that is sent in one go. A client must take that much within [`PATIENCE`].
const PIECE: usize = 128 << 10;
const PATIENCE: Duration = Duration::from_secs(60);
/// The same, while another client waits for the worker.
const PATIENCE_IN_A_CROWD: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Workers {
    busy: Vec<Weak<Connection>>,
}

struct Connection {
    stream: OwnDescriptor<UnixStream>,
    /// When the write began that has not returned yet.
    writing_since: Mutex<Option<Instant>>,
}

impl Workers {
    /// Whether a worker is free. If not, hangs up on a client that does not read, so that one soon is.
    pub(super) fn make_room(&mut self) -> bool {
        self.busy.retain(|connection| connection.strong_count() > 0);
        if self.busy.len() < MAX_WORKERS {
            return true;
        }
        let writing = self.busy.iter().filter_map(|connection| {
            let connection = connection.upgrade()?;
            let since = (*lock(&connection.writing_since))?;
            Some((since, connection))
        });
        if let Some((since, connection)) = writing.min_by_key(|&(since, _)| since)
            && since.elapsed() >= PATIENCE_IN_A_CROWD
        {
            connection.hang_up();
        }
        false
    }

    pub(super) fn serve(
        &mut self,
        stream: OwnDescriptor<UnixStream>,
        client: Client,
        line: String,
    ) {
        let make_patient = |stream: &UnixStream| {
            stream.set_nonblocking(false)?;
            stream.set_write_timeout(Some(PATIENCE))
        };
        if stream.with(make_patient).is_err() {
            return;
        }
        let connection = Arc::new(Connection { stream, writing_since: Mutex::new(None) });
        self.busy.push(Arc::downgrade(&connection));
        let theirs = connection.clone();
        let spawned = descriptors::spawn("jfr-client", move || {
            let mut out = BufWriter::new(&*theirs);
            // An error here means that the client has gone, so there is nobody to tell.
            _ = answer::answer(&mut out, client, &line).and_then(|()| out.flush());
        });
        if let Err(error) = spawned {
            _ = answer::turn_down(&mut &*connection, client, &answer::no_thread(&error));
        }
    }
}

impl Connection {
    fn hang_up(&self) {
        _ = self.stream.with(|stream| stream.shutdown(Shutdown::Both));
    }
}

impl Write for &Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PIECE)];
        let began = Instant::now();
        *lock(&self.writing_since) = Some(began);
        // `std` sends in a way that raises no SIGPIPE, which holds for `write` but not for `write_vectored`.
        let written = self.stream.get().and_then(|mut stream| stream.write(piece));
        *lock(&self.writing_since) = None;
        if began.elapsed() >= PATIENCE
            || written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        {
            // Later writes then fail at once.
            self.hang_up();
        }
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
