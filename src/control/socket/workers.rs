//! The threads that run commands, one for each. Timeouts keep a client that does not read from
//! holding a thread.

use std::io::{self, BufWriter, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use jfr_core::descriptors::{self, OwnDescriptor};
use jfr_format::attach::Client;

use super::{answer, lock};

const MAX_WORKERS: usize = 8;
/// The most bytes in one write. A client must take that many within [`WRITE_TIMEOUT`].
const MAX_WRITE: usize = 128 << 10;
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a write may block while another client waits for a worker.
const WRITE_TIMEOUT_WHEN_BUSY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct SocketWorkers {
    busy: Vec<Weak<ClientConnection>>,
}

struct ClientConnection {
    stream: OwnDescriptor<UnixStream>,
    /// When the write began that has not returned yet.
    writing_since: Mutex<Option<Instant>>,
}

impl SocketWorkers {
    /// Says whether a worker is free. If none is, it disconnects the client that has stalled
    /// longest, so that a worker soon becomes free.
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
            && since.elapsed() >= WRITE_TIMEOUT_WHEN_BUSY
        {
            connection.hang_up();
        }
        false
    }

    /// Starts a thread that runs the command and sends its reply.
    pub(super) fn serve(
        &mut self,
        stream: OwnDescriptor<UnixStream>,
        client: Client,
        line: String,
    ) {
        let make_blocking = |stream: &UnixStream| {
            stream.set_nonblocking(false)?;
            stream.set_write_timeout(Some(WRITE_TIMEOUT))
        };
        if stream.with(make_blocking).is_err() {
            return;
        }
        let connection = Arc::new(ClientConnection { stream, writing_since: Mutex::new(None) });
        self.busy.push(Arc::downgrade(&connection));
        let workers_connection = connection.clone();
        let spawned = descriptors::spawn_for_recorders_files("jfr-client", move || {
            let mut out = BufWriter::new(&*workers_connection);
            // An error here means that the client has gone, so there is nobody to tell.
            _ = answer::answer(&mut out, client, &line).and_then(|()| out.flush());
        });
        if let Err(error) = spawned {
            _ = answer::refuse(&mut &*connection, client, &answer::no_thread(&error));
        }
    }
}

impl ClientConnection {
    fn hang_up(&self) {
        _ = self.stream.with(|stream| stream.shutdown(Shutdown::Both));
    }
}

impl Write for &ClientConnection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(MAX_WRITE)];
        let began = Instant::now();
        *lock(&self.writing_since) = Some(began);
        // `std` sends in a way that raises no SIGPIPE, which holds for `write` but not for `write_vectored`.
        let written = self.stream.get().and_then(|mut stream| stream.write(piece));
        *lock(&self.writing_since) = None;
        if began.elapsed() >= WRITE_TIMEOUT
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
