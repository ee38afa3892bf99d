//! The loop of the thread `jfr-control`.

use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, iter};

use jfr_core::descriptors::OwnDescriptor;

use super::files::{Files, Listener};
use super::pending::Lobby;
use super::watch::Watch;
use super::workers::Workers;
use super::{lock, system};

/// How often the files are looked at while a watch would report their removal anyway.
const WATCHED: Duration = Duration::from_secs(10);
const UNWATCHED: Duration = Duration::from_millis(500);
/// How soon to try again what failed for want of descriptors or workers.
const RETRY: Duration = Duration::from_millis(20);

pub(super) struct Server {
    files: Arc<Mutex<Files>>,
    listener: Option<Listener>,
    watch: Option<Watch>,
    is_watched: bool,
    /// Whether the listing and the socket failed the last time, so that each failure is logged once.
    failing: [bool; 2],
    /// Set while accepting fails.
    accept_again: Option<Instant>,
    lobby: Lobby,
    workers: Workers,
}

impl Server {
    /// Makes the files, and says what went wrong with that.
    pub(super) fn new(files: Arc<Mutex<Files>>) -> (Self, Vec<String>) {
        let mut server = Self {
            files,
            listener: None,
            watch: Watch::new(),
            is_watched: false,
            failing: [false; 2],
            accept_again: None,
            lobby: Lobby::default(),
            workers: Workers::default(),
        };
        let troubles = server.restore_files();
        (server, troubles)
    }

    pub(super) fn run(mut self) {
        loop {
            for trouble in self.restore_files() {
                jfr_core::warn(trouble);
            }
            self.accept();
            self.lobby.attend(&mut self.workers);
            self.wait();
        }
    }

    fn restore_files(&mut self) -> Vec<String> {
        let shared = self.files.clone();
        let mut files = lock(&shared);
        self.watch.iter().for_each(Watch::clear);
        // The listing comes first, since `jcmd` may look at it as soon as there is a socket.
        let listed = files.restore_listing();
        let is_listening = self.listener.as_ref().is_some_and(Listener::is_open);
        let bound = files.restore_socket(is_listening).map(|listener| {
            if listener.is_some() {
                // Whoever reached the old one is still served.
                iter::repeat_with(|| self.accept())
                    .take(Lobby::PLACES)
                    .take_while(|&came| came)
                    .for_each(drop);
                self.listener = listener;
            }
        });
        // A file that is removed before it is watched fails here, and so is looked at again soon.
        self.is_watched = self.watch.as_ref().is_some_and(|watch| {
            (listed.is_err() || watch.add(&files.listing))
                & (bound.is_ok() && watch.add(&files.socket))
        });

        let results = [
            (listed, "the listing for `jcmd -l`", &files.listing),
            (bound, "the control socket", &files.socket),
        ];
        let mut troubles = Vec::new();
        for ((result, what, path), failing) in results.into_iter().zip(&mut self.failing) {
            if let (Err(error), false) = (&result, *failing) {
                troubles.push(format!("cannot create {what}, {path:?}: {error}"));
            }
            *failing = result.is_err();
        }
        troubles
    }

    /// Takes one client, so that a flood of them cannot push out one whose request has come.
    fn accept(&mut self) -> bool {
        self.accept_again = None;
        let accept = |listener: &Listener| OwnDescriptor::open(|| Ok(listener.get()?.accept()?.0));
        match self.listener.as_ref().map(accept) {
            Some(Ok(stream)) => {
                self.lobby.admit(stream);
                return true;
            }
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                self.accept_again = Some(Instant::now() + RETRY);
            }
            _ => {}
        }
        false
    }

    fn wait(&self) {
        let now = Instant::now();
        let next_look =
            now + if self.is_watched || self.listener.is_none() { WATCHED } else { UNWATCHED };
        let retry = self.lobby.has_whole_requests().then(|| now + RETRY);
        let until = [self.lobby.next_deadline(), retry, self.accept_again]
            .into_iter()
            .flatten()
            .fold(next_look, Instant::min);
        let listener = self.listener.iter().filter(|_| self.accept_again.is_none());
        let listener = listener.filter_map(|listener| Some(listener.get().ok()?.as_fd()));
        let sources =
            listener.chain(self.watch.iter().map(Watch::source)).chain(self.lobby.sources());
        system::wait_for_input(sources, until.saturating_duration_since(now));
    }
}
