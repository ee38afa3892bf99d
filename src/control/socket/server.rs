//! The loop of the thread `jfr-control`.

use std::io;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jfr_core::descriptors::OwnDescriptor;

use super::files::{Listener, SocketFiles};
use super::pending::PendingClients;
use super::watch::Watch;
use super::workers::SocketWorkers;
use super::{lock, system};

/// How often the files are checked while a watch would report their removal anyway.
const WATCHED_INTERVAL: Duration = Duration::from_secs(10);
/// How often the files are checked without a watch.
const UNWATCHED_INTERVAL: Duration = Duration::from_millis(500);
/// How soon to retry after running out of descriptors or workers.
const RETRY: Duration = Duration::from_millis(20);

pub(super) struct SocketServer {
    files: Arc<Mutex<SocketFiles>>,
    listener: Option<Listener>,
    watch: Option<Watch>,
    is_watched: bool,
    /// Whether the listing and the socket failed the last time, so that each failure is logged once.
    failing: [bool; 2],
    /// When to call `accept` again, after it has failed.
    accept_again: Option<Instant>,
    pending: PendingClients,
    workers: SocketWorkers,
}

impl SocketServer {
    /// Creates the files. Also returns a message for each that could not be created.
    pub(super) fn new(files: Arc<Mutex<SocketFiles>>) -> (Self, Vec<String>) {
        let mut server = Self {
            files,
            listener: None,
            watch: Watch::new(),
            is_watched: false,
            failing: [false; 2],
            accept_again: None,
            pending: PendingClients::default(),
            workers: SocketWorkers::default(),
        };
        let errors = server.restore_files();
        (server, errors)
    }

    pub(super) fn run(mut self) {
        loop {
            for error in self.restore_files() {
                jfr_core::warn(error);
            }
            self.accept();
            self.pending.dispatch(&mut self.workers);
            self.wait();
        }
    }

    /// Creates the files that are missing, and returns a message for each new failure.
    fn restore_files(&mut self) -> Vec<String> {
        let shared = self.files.clone();
        let mut files = lock(&shared);
        if let Some(watch) = &self.watch {
            watch.clear();
        }
        // The listing comes first, since `jcmd` may look at it as soon as there is a socket.
        let listed = files.restore_listing();
        let is_listening = self.listener.as_ref().is_some_and(Listener::is_open);
        let bound = match files.restore_socket(is_listening) {
            Ok(Some(listener)) => {
                self.replace_listener(listener);
                Ok(())
            }
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        if let Some(watch) = &self.watch {
            // `add` fails for a file that was removed just now, so the next check comes soon.
            let is_listing_covered = listed.is_err() || watch.add(&files.listing);
            let is_socket_covered = bound.is_ok() && watch.add(&files.socket);
            self.is_watched = is_listing_covered && is_socket_covered;
        }

        let results = [
            (listed, "the listing for `jcmd -l`", &files.listing),
            (bound, "the control socket", &files.socket),
        ];
        let mut errors = Vec::new();
        for ((result, what, path), failing) in results.into_iter().zip(&mut self.failing) {
            if let (Err(error), false) = (&result, *failing) {
                errors.push(format!("cannot create {what}, {path:?}: {error}"));
            }
            *failing = result.is_err();
        }
        errors
    }

    /// Switches to a new listener, after accepting the clients that wait at the old one.
    fn replace_listener(&mut self, listener: Listener) {
        for _ in 0..PendingClients::CAPACITY {
            let has_accepted = self.accept();
            if !has_accepted {
                break;
            }
        }
        self.listener = Some(listener);
    }

    /// Accepts a client if one waits, and says whether it did. It takes only one, so that a flood
    /// of connections cannot push out a client whose request has arrived but has not been read.
    fn accept(&mut self) -> bool {
        self.accept_again = None;
        let accept = |listener: &Listener| OwnDescriptor::open(|| Ok(listener.get()?.accept()?.0));
        match self.listener.as_ref().map(accept) {
            Some(Ok(stream)) => {
                self.pending.add(stream);
                return true;
            }
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                self.accept_again = Some(Instant::now() + RETRY);
            }
            _ => {}
        }
        false
    }

    /// Sleeps until a socket or the watch has input, or the next deadline has come.
    fn wait(&self) {
        let now = Instant::now();
        let next_look = now
            + if self.is_watched || self.listener.is_none() {
                WATCHED_INTERVAL
            } else {
                UNWATCHED_INTERVAL
            };
        let retry = self.pending.has_complete_requests().then(|| now + RETRY);
        let until = [self.pending.next_deadline(), retry, self.accept_again]
            .into_iter()
            .flatten()
            .fold(next_look, Instant::min);
        let listener = self.listener.iter().filter(|_| self.accept_again.is_none());
        let listener = listener.filter_map(|listener| Some(listener.get().ok()?.as_fd()));
        let sources =
            listener.chain(self.watch.iter().map(Watch::source)).chain(self.pending.sources());
        system::wait_for_input(sources, until.saturating_duration_since(now));
    }
}
