//! Reads any recording or repository folder, and shows how often each type of event occurs and
//! which of them took longest.
//!
//! ```text
//! cargo run --example rest_service
//! cargo run --example read_file -- rest_service.jfr
//! ```

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use jfr::read::{Error, Event, Reader};

/// What is known of one event type. It holds no [`Event`], which would keep its chunk in memory.
#[derive(Default)]
struct Tally {
    count: u64,
    longest: Duration,
    place: String,
}

impl Tally {
    fn add(&mut self, event: &Event) {
        self.count += 1;
        if event.duration() > self.longest {
            self.longest = event.duration();
            self.place = place(event);
        }
    }
}

fn place(event: &Event) -> String {
    let thread = event.thread().and_then(|thread| thread.name());
    let thread = thread.map(|name| format!(" on {name}")).unwrap_or_default();
    match event.stack_trace().and_then(|trace| trace.frames().next()) {
        Some(top) => format!("{thread} in {}::{}", top.class(), top.method()),
        None => thread,
    }
}

fn count(reader: Reader, tallies: &mut BTreeMap<String, Tally>) -> Result<(), Error> {
    for event in reader {
        let event = event?;
        tallies.entry(event.name().to_owned()).or_default().add(&event);
    }
    Ok(())
}

fn main() -> ExitCode {
    let Some(path) = std::env::args_os().nth(1) else {
        eprintln!("usage: read_file RECORDING");
        return ExitCode::from(2);
    };
    let mut tallies = BTreeMap::new();
    // An error comes after all that could be read, so a damaged file still has something to show.
    let outcome = Reader::open(path).and_then(|reader| count(reader, &mut tallies));

    for (name, Tally { count, longest, place }) in &tallies {
        print!("{count:>9}  {}", name.escape_debug());
        if !longest.is_zero() {
            print!(": at most {longest:.1?}{}", place.escape_debug());
        }
        println!();
    }
    if let Err(error) = outcome {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
