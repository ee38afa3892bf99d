//! A shop whose slowest function overall is not what makes its slow requests slow.
//!
//! `cargo run --example flows` prints a snapshot and writes `flows.jfr`, for `rjfr view flows`.
//! Most of all time goes to `render`, which every request calls. But the slow flow, a checkout that
//! misses the cache, spends its time in `query`.

use std::error::Error;
use std::thread::sleep;
use std::time::Duration;

use jfr::flow;

#[jfr::instrument(block)]
fn render() {
    sleep(Duration::from_millis(2));
}

#[jfr::instrument(block)]
fn query() {
    sleep(Duration::from_millis(15));
}

fn price(item: u32) {
    let cache = flow::block("cache");
    if item.is_multiple_of(40) {
        cache.end_with("miss");
        query();
    }
}

fn serve(request: u32) {
    let route = if request.is_multiple_of(10) { "/checkout" } else { "/browse" };
    let _flow = flow::begin(["GET", route]);
    if route == "/checkout" {
        price(request);
    }
    render();
}

fn main() -> Result<(), Box<dyn Error>> {
    let interval = Duration::from_millis(250);
    let recording = jfr::Recording::builder().flows(interval).destination("flows.jfr").start()?;

    let capture = flow::Capture::start();
    (0..400).for_each(serve);
    println!("{}", capture.finish());

    Ok(recording.stop()?)
}
