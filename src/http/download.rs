//! Writes a dump into a response, no faster than the client reads it.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::HeaderValue;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use jfr_annotations::When;
use jfr_core::PreparedDump;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::body::Piece;
use super::problem::{Kind, Problem, header_text};
use super::workers::Reply;
use super::{Body, Response};
use crate::control::{Command, Outcome};

const PIECE_SIZE: usize = 64 << 10;
const PIECES_UNDER_WAY: usize = 4;

/// How long a client may stall while another waits for its place.
const CROWDED_TIMEOUT: Duration = Duration::from_secs(2);

/// A whole download may take this many timeouts, so that a trickle cannot hold chunks for days.
const TIMEOUTS_IN_ALL: u32 = 120;

/// Runs on a worker until the dump is written, or its client is given up.
pub(super) fn send(
    command: Command,
    reply: Reply,
    timeout: Duration,
    is_crowded: &dyn Fn() -> bool,
) {
    let dump = match command.run() {
        Ok(Outcome::Download(dump)) => dump,
        Ok(_) => return drop(reply.send(Err(Problem::new(Kind::Failed, "there is no download")))),
        Err(failure) => return drop(reply.send(Err(failure.into()))),
    };
    let ((pieces, pieces_out), (receipts_in, receipts)) = (unbounded_channel(), mpsc::channel());
    let response = response(&dump, Body::streaming(pieces_out, receipts_in));
    let mut pipe = Pipe {
        unsent: Some((reply, response)),
        pieces,
        receipts,
        under_way: 0,
        since: Instant::now(),
        timeout,
        is_crowded,
    };
    let told_of_trouble = dump.outcome().trouble().is_some();
    let mut buffered = BufWriter::with_capacity(PIECE_SIZE, &mut pipe);
    let written = dump.write_to(&mut buffered);
    // Dropping it would wait for a stalled client once more.
    drop(buffered.into_parts());
    let error = written.map_or_else(Some, |it| it.trouble().filter(|_| !told_of_trouble).cloned());
    match (error, pipe.unsent) {
        (None, _) => _ = pipe.pieces.send(Piece::End(Ok(()))),
        (Some(error), Some((reply, _))) => {
            _ = reply.send(Err(Problem::new(Kind::Failed, error.to_string())));
        }
        (Some(error), None) => {
            if !pipe.pieces.is_closed() {
                log::warn!(target: "jfr", "a download is broken off: {error}");
            }
            _ = pipe.pieces.send(Piece::End(Err(io::Error::other(error))));
        }
    }
}

fn response(dump: &PreparedDump, body: Body) -> Response {
    let mut response = Response::new(body);
    let (headers, outcome) = (response.headers_mut(), dump.outcome());
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
    headers.insert(CONTENT_DISPOSITION, disposition(&dump.default_name()));
    headers.insert("jfr-begin", header_text(&When::format_utc(outcome.begin())));
    headers.insert("jfr-end", header_text(&When::format_utc(outcome.end())));
    if let Some(shortfall) = outcome.shortfall() {
        headers.insert("jfr-shortfall", header_text(shortfall));
    }
    if let Some(trouble) = outcome.trouble() {
        headers.insert("jfr-trouble", header_text(&trouble.to_string()));
    }
    response
}

fn disposition(name: &str) -> HeaderValue {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    header_text(&format!("attachment; filename=\"{}\"", name.replace(|c| !is_plain(c), "_")))
}

struct Pipe<'a> {
    /// Held back until there is a first byte, so that a failure before it gets a status of its own.
    unsent: Option<(Reply, Response)>,
    pieces: UnboundedSender<Piece>,
    receipts: mpsc::Receiver<()>,
    under_way: usize,
    since: Instant,
    timeout: Duration,
    is_crowded: &'a dyn Fn() -> bool,
}

impl Pipe<'_> {
    fn wait_for_receipt(&self) -> io::Result<()> {
        let waiting = Instant::now();
        loop {
            let timeout = if (self.is_crowded)() { CROWDED_TIMEOUT } else { Duration::MAX };
            if waiting.elapsed() > timeout.min(self.timeout)
                || self.since.elapsed() > self.timeout.saturating_mul(TIMEOUTS_IN_ALL)
            {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "the client reads too slowly"));
            }
            match self.receipts.recv_timeout(Duration::from_millis(100)) {
                Ok(()) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            }
        }
    }
}

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some((reply, response)) = self.unsent.take() {
            _ = reply.send(Ok(response));
        }
        if self.under_way < PIECES_UNDER_WAY {
            self.under_way += 1;
        } else {
            self.wait_for_receipt()?;
        }
        let piece = &bytes[..bytes.len().min(PIECE_SIZE)];
        let sent = self.pieces.send(Piece::Data(Bytes::copy_from_slice(piece)));
        sent.map(|()| piece.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_the_program_cannot_leave_its_quotes() {
        assert_eq!(disposition("a\"; b\\é\n.jfr"), "attachment; filename=\"a___b___.jfr\"");
    }
}
