//! A web service whose flows, errors and recorder can be watched with curl, Prometheus or Zabbix.
//!
//! `cargo run --features http --example monitored_service [PORT]` prints its address. `POST /load`
//! then makes it send itself 48 requests, and `/jfr/flows` and `/jfr/metrics` show them.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use jfr::errors::RecordErr;
use jfr::flow::{self, FlowExt};
use jfr::http::{FlowLayer, Service};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

/// Hits of the cache, misses, ids that are no numbers, and checkouts that fail.
const LOAD: [(&str, usize); 4] =
    [("GET /users/7", 30), ("GET /users/700", 10), ("GET /users/me", 5), ("POST /checkout", 3)];

async fn user(Path(id): Path<String>) -> Result<String, StatusCode> {
    let id: u32 = id.parse().record_err().map_err(|_| StatusCode::BAD_REQUEST)?;
    if !is_cached(id) {
        sleep(Duration::from_millis(10)).in_block("query").await;
    }
    let _render = flow::block("render");
    Ok(format!("user {id}\n"))
}

fn is_cached(id: u32) -> bool {
    let (block, is_cached) = (flow::block("cache"), id < 100);
    block.end_with(if is_cached { "hit" } else { "miss" });
    is_cached
}

async fn check_out() -> Result<(), StatusCode> {
    charge().await.record_err().map_err(|_| StatusCode::BAD_GATEWAY)
}

#[jfr::instrument(block)]
async fn charge() -> io::Result<()> {
    sleep(Duration::from_millis(20)).await;
    Err(io::Error::other("the bank is closed"))
}

async fn load(State(address): State<SocketAddr>) -> Result<(), StatusCode> {
    for line in LOAD.into_iter().flat_map(|(line, times)| std::iter::repeat_n(line, times)) {
        send(address, line).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    }
    Ok(())
}

async fn send(address: SocketAddr, line: &str) -> io::Result<()> {
    let mut stream = TcpStream::connect(address).await?;
    let request = format!("{line} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    stream.read_to_end(&mut Vec::new()).await.map(drop)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    jfr::init()?;
    flow::start_monitoring(Duration::from_secs(10));

    let port = std::env::args().nth(1).unwrap_or_else(|| "0".to_owned());
    let port: u16 = port.trim().parse().with_context(|| format!("{port:?} is not a port"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
    let address = listener.local_addr()?;

    let app = Router::new()
        .route("/users/{id}", get(user))
        .route("/checkout", post(check_out))
        // It covers the routes above it.
        .layer(FlowLayer::new())
        .route("/load", post(load))
        .nest_service("/jfr", Service::new())
        .with_state(address);

    println!("http://{address}");
    Ok(axum::serve(listener, app).await?)
}
