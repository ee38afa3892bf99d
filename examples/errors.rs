//! Finds one rare failure among millions of harmless errors.
//!
//! `cargo run --release --example errors`, then `rjfr view errors errors.jfr`.

use std::error::Error;
use std::io;
use std::time::{Duration, Instant};

use jfr::errors::RecordErr;

/// Most rows have no quantity, so this errs as a matter of course.
fn quantity_or_default(cell: &str) -> u32 {
    cell.parse().record_err().unwrap_or(1)
}

/// Its caller shrugs the error off, so no log would ever show it.
#[jfr::record_errors]
fn save(batch: u64, total: u32) -> io::Result<u32> {
    let disk =
        if batch == 20 { Err(io::Error::other("batch 20: the disk is full")) } else { Ok(()) };
    disk?;
    Ok(total)
}

fn main() -> Result<(), Box<dyn Error>> {
    let recording = jfr::Recording::builder().destination("errors.jfr").start()?;
    let cells = ["", "3", "n/a", "", "1.5"].repeat(2000);

    let (start, mut batch) = (Instant::now(), 0);
    while batch <= 20 || start.elapsed() < Duration::from_millis(2500) {
        let total = cells.iter().map(|cell| quantity_or_default(cell)).sum();
        _ = save(batch, total);
        batch += 1;
    }

    recording.stop()?;
    println!("{} errors in parsing, and one in saving", batch * 8000);
    println!("see: rjfr view errors errors.jfr");
    Ok(())
}
