//! One connection, which carries one request.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::write_timeout::WriteTimeout;
use crate::http::Service;
use crate::http::problem::{Problem, ProblemKind};

/// The most that a request's line and headers take.
const MAX_HEAD: usize = 64 << 10;

/// How long unread input is drained before the connection is closed.
const LINGER: Duration = Duration::from_secs(2);

/// Answers the connection's request. `is_served` is true from the arrival of a valid request to the
/// end of its response, and keeps the server from dropping the connection to make room.
pub(super) async fn serve(mut stream: TcpStream, service: Service, is_served: Arc<AtomicBool>) {
    let answer = |request| async {
        let received = timeout(service.timeout, service.receive(request)).await;
        let late = |_| Err(Problem::new(ProblemKind::Timeout, "the body did not arrive in time"));
        let received = received.unwrap_or_else(late);
        is_served.store(received.is_ok(), Relaxed);
        Ok::<_, Infallible>(service.respond(received).await)
    };
    _ = stream.set_nodelay(true);
    let io = TokioIo::new(WriteTimeout::new(&mut stream, service.timeout));
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(service.timeout)
        .max_buf_size(MAX_HEAD)
        .keep_alive(false)
        .half_close(true)
        .serve_connection(io, service_fn(answer))
        .await;
    if is_served.swap(false, Relaxed) && served.is_err() {
        // A client of HTTP/1.0 would take an orderly close for the end of its download.
        _ = stream.set_zero_linger();
        return;
    }
    // Closing with input unread resets the connection, and the client could miss its refusal.
    _ = stream.shutdown().await;
    let drain = async { while stream.read(&mut [0; 4096]).await.is_ok_and(|count| count > 0) {} };
    _ = timeout(LINGER, drain).await;
}
