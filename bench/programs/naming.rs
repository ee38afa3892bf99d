//! The program of the naming table. One thread commits at a steady rate throughout. Another commits
//! from all over the libraries that `parts.rs` lists, and so has their frames named.
//!
//! It prints its measures as JSON. Those of memory leave out the buffers, which are given apart.

use std::cell::Cell;
use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use jfr::Event;

include!("parts.rs");

const BATCH: u32 = 1_000;

/// Longer than the recorder keeps debug info that it has no use for.
const REST: Duration = Duration::from_secs(3);

#[derive(Event)]
#[name("bench.RestCall")]
#[stack_trace(false)]
struct RestCall<'a> {
    path: &'a str,
    key: &'a str,
    #[data_amount]
    data_size: u64,
}

#[derive(Event)]
#[name("bench.Visit")]
struct Visit;

fn main() -> Result<(), Box<dyn Error>> {
    let pace = Duration::from_nanos(env::args().nth(1).ok_or("give the ns of an event")?.parse()?);
    let recording = "maxsize=0,filename=recording.jfr".parse::<jfr::RecordingBuilder>()?.start()?;
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    let steady = thread::spawn(move || {
        let (start, mut events) = (Instant::now(), 0);
        while !IS_OVER.load(Relaxed) {
            (0..BATCH).for_each(|_| {
                RestCall { path: "get", key: "ABC-123456", data_size: 4096 }.commit()
            });
            events += BATCH;
            thread::sleep((pace * events).saturating_sub(start.elapsed()));
        }
        events
    });
    thread::sleep(Duration::from_millis(500));

    let before = outside_buffers("VmRSS:")?;
    let (start, visits) = (Instant::now(), Cell::new(0));
    for visit in PARTS {
        visit(&|| {
            Visit.commit();
            visits.set(visits.get() + 1);
        });
    }
    // It returns when all frames have their names.
    recording.window().write_to(std::io::sink())?;
    let (naming_ms, peak) = (start.elapsed().as_millis(), outside_buffers("VmHWM:")?);
    thread::sleep(REST);
    let after = outside_buffers("VmRSS:")?;

    IS_OVER.store(true, Relaxed);
    let committed = visits.get() + steady.join().expect("the steady thread panicked");
    recording.stop()?;
    let buffers = status_bytes("RssShmem:")?;
    println!(
        r#"{{ "before": {before}, "peak": {peak}, "after": {after}, "buffers": {buffers},
        "naming_ms": {naming_ms}, "committed": {committed} }}"#
    );
    Ok(())
}

fn outside_buffers(name: &str) -> Result<u64, Box<dyn Error>> {
    Ok(status_bytes(name)? - status_bytes("RssShmem:")?)
}

fn status_bytes(name: &str) -> Result<u64, Box<dyn Error>> {
    let status = fs::read_to_string("/proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)).ok_or(name)?;
    Ok(value.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}
