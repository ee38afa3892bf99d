//! A server for the routes alone, on a thread and a Tokio runtime of its own.
//!
//! It accepts a bounded number of connections. Each is a task that answers one request through the
//! [`Service`], with a timeout on every read and write.

mod connection;
mod write_timeout;

use std::collections::VecDeque;
use std::net::{self, SocketAddr, ToSocketAddrs};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, io, process, thread};

use jfr_annotations::Invalid;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::{self, JoinHandle};
use tokio::{runtime, time};

use super::Service;
use crate::Error;

const MAX_CONNECTIONS: usize = 128;

/// A running server, from [`Service::serve`].
///
/// Dropping it closes the port and all connections. The recordings that it started go on.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped; call `detach` to leave it running"]
pub struct Server {
    address: SocketAddr,
    stop: Arc<Notify>,
    thread: Option<thread::JoinHandle<()>>,
    process: u32,
}

impl Server {
    pub(super) fn start(
        service: Service,
        address: impl ToSocketAddrs + fmt::Debug,
    ) -> Result<Self, Error> {
        let failed = |cause| jfr_core::os_error(format_args!("serve HTTP on {address:?}"), cause);
        let has_token = service.access.token()?.is_some();
        let addresses: Vec<_> = address.to_socket_addrs().map_err(failed)?.collect();
        let open = addresses.iter().find(|it| !it.ip().to_canonical().is_loopback());
        if let Some(open) = open.filter(|_| !has_token) {
            let message = format!("serving HTTP on {open} needs a token, since it is not loopback");
            return Err(Invalid::new(message).into());
        }
        net::TcpListener::bind(&*addresses).and_then(|it| Self::spawn(service, it)).map_err(failed)
    }

    fn spawn(service: Service, listener: net::TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let stop = Arc::new(Notify::new());
        let stopped = stop.clone();
        let (report, started) = mpsc::channel();
        // The runtime is made and dropped on the new thread, since the caller may be inside
        // another.
        let thread = jfr_core::descriptors::spawn_for_programs_code("jfr-http", move || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build();
            let ran = runtime.and_then(|runtime| {
                runtime.block_on(async {
                    task::spawn(accept(TcpListener::from_std(listener)?, service));
                    _ = report.send(Ok(()));
                    stopped.notified().await;
                    Ok(())
                })
            });
            _ = report.send(ran);
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self { address, stop, thread: Some(thread), process: process::id() })
    }

    /// The address that it listens on, with the port that it got.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Leaves it running until the program ends.
    pub fn detach(mut self) {
        self.thread = None;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        if self.process == process::id() {
            self.stop.notify_one();
            _ = thread.join();
        } else {
            // The child of a fork has no such thread.
            std::mem::forget(thread);
        }
    }
}

async fn accept(listener: TcpListener, service: Service) {
    // The open connections, oldest first, each with whether its request has been received.
    let mut open: VecDeque<(JoinHandle<()>, Arc<AtomicBool>)> = VecDeque::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely the process is out of files.
            time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|(task, _)| !task.is_finished());
        if open.len() >= MAX_CONNECTIONS {
            // Otherwise clients that send nothing could keep all others out.
            let idle = open.iter().position(|(_, is_served)| !is_served.load(Relaxed));
            let Some((task, _)) = idle.and_then(|place| open.remove(place)) else { continue };
            task.abort();
        }
        let is_served = Arc::new(AtomicBool::new(false));
        let task = task::spawn(connection::serve(stream, service.clone(), is_served.clone()));
        open.push_back((task, is_served));
        // Let the new task read its request before a flood of newer connections pushes it out.
        task::yield_now().await;
    }
}
