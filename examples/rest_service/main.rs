//! A small HTTP service that records what it does.
//!
//! `cargo run --example rest_service [FILE]` starts it, sends it some requests, and shows a few
//! events of the recording. `events.rs` declares the events, and `service.rs` commits them and
//! instruments its handlers.

mod archive;
mod client;
mod events;
mod service;

use std::error::Error;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jfr::Recording;
use jfr::read::Reader;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let file = PathBuf::from(std::env::args_os().nth(1).unwrap_or("rest_service.jfr".into()));

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, service::router(address)).into_future());

    let recording = Recording::builder()
        // All more often than usual, for so short a run.
        .set("demo.CacheStats#period", "100 ms")
        .set("jdk.CPULoad#period", "200 ms")
        .set("jdk.ResidentSetSize#period", "100 ms")
        .flows(Duration::from_millis(200))
        .destination(&file)
        .start()?;
    client::send_requests(address).await?;
    recording.stop()?;

    print_some_events(&file)?;
    let file = file.display();
    println!("\nWrote {file}. Open it in JDK Mission Control, or with the JDK's tool or ours:");
    println!("    jfr print --events 'demo.*' {file}");
    println!("    cargo run -p jfr-cli -- report {file} --output rest_service.html --open");
    Ok(())
}

fn print_some_events(file: &Path) -> Result<(), jfr::read::Error> {
    for event in Reader::open(file)?.only(["demo.Configuration"]).take(1) {
        println!("Configuration  listening on {}", event?.get::<String>("address")?);
    }
    for event in Reader::open(file)?.only(["demo.RestCall"]).take(3) {
        let event = event?;
        let (path, size): (String, u64) = (event.get("path")?, event.get("data_size")?);
        let (time, scope) = (event.duration(), event.get::<u64>("scopeId")?);
        println!("RestCall       {path}: {size} bytes in {time:.1?}, in scope {scope}");
        if let Some(top) = event.stack_trace().and_then(|trace| trace.frames().next()) {
            println!("                   at {}::{}", top.class(), top.method());
        }
    }
    for event in Reader::open(file)?.only(["demo.Store", "demo.Load"]).take(3) {
        let event = event?;
        let (key, outcome): (String, String) = (event.get("key")?, event.get("outcome")?);
        let (name, scope) =
            (event.name().trim_start_matches("demo."), event.get::<u64>("scopeId")?);
        println!("{name:14} {key}: {outcome}, in scope {scope}");
    }
    for event in Reader::open(file)?.only(["demo.CacheStats"]).take(3) {
        let event = event?;
        let (entries, hits): (u64, u64) = (event.get("entries")?, event.get("hits")?);
        println!("CacheStats     {entries} entries, {hits} hits");
    }
    Ok(())
}
