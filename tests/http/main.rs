//! The feature `http`, through real sockets on loopback: by itself, and mounted in axum.

mod client;
mod downloads;
mod flows;
mod guards;
mod layer;
mod metrics;
mod prometheus;
mod routes;
mod stalls;

use std::{fs, thread};

use jfr::Event;
use jfr::http::Service;
use jfr_testing::wait_until;

use crate::client::Client;

#[derive(Event)]
#[name("demo.Step")]
#[stack_trace(false)]
struct Step<'a> {
    number: u32,
    text: &'a str,
}

fn step(number: u32) {
    Step { number, text: "" }.commit();
}

/// The numbers of the steps in a recording.
fn steps(bytes: &[u8]) -> Vec<u32> {
    let events = jfr::read::Reader::from_bytes(bytes).only(["demo.Step"]);
    let mut numbers: Vec<_> = events.map(|event| event.unwrap().get("number").unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

const MANY: u32 = 1000;

/// Commits more than the buffers of a socket hold.
fn many_steps() {
    let text = "x".repeat(24_000);
    (0..MANY).for_each(|number| Step { number, text: &text }.commit());
}

fn alone(service: Service) -> Client {
    let server = service.serve(0).unwrap();
    let client = Client::new(server.address(), "");
    server.detach();
    client
}

/// On one thread, beside the route `/own`.
fn in_axum(mount: impl FnOnce(axum::Router) -> axum::Router) -> Client {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let client = Client::new(listener.local_addr().unwrap(), "/debug/jfr");
    let app = mount(axum::Router::new().route("/own", axum::routing::get(async || "own")));
    thread::spawn(move || runtime.block_on(axum::serve(listener, app).into_future()));
    client
}

fn both(service: &Service) -> [Client; 2] {
    [alone(service.clone()), in_axum(|app| app.nest_service("/debug/jfr", service.clone()))]
}

/// The chunks in the repository of an isolated test, oldest first.
fn chunk_files() -> Vec<std::path::PathBuf> {
    let folders = fs::read_dir("../repository").unwrap().flatten();
    let files = folders.filter_map(|folder| fs::read_dir(folder.path()).ok()).flatten().flatten();
    let mut chunks: Vec<_> = files.map(|file| file.path()).collect();
    chunks.retain(|path| path.extension().is_some_and(|extension| extension == "jfr"));
    chunks.sort();
    chunks
}
