//! Prints events as they happen.
//!
//! `cargo run --example stream` subscribes to the slow jobs of its own process.
//! `cargo run --example stream -- FOLDER` follows the repository of another, Rust or Java.

use std::error::Error;
use std::time::Duration;
use std::{env, thread};

use jfr::read::Follower;
use jfr::{Event, Subscription};

/// One piece of work.
#[derive(Event)]
#[name("demo.Job")]
struct Job {
    number: u64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let Some(folder) = env::args_os().nth(1) else { return watch_own_jobs() };
    for event in Follower::open(folder)? {
        match event {
            Ok(event) => println!("{} took {:?}", event.name().escape_debug(), event.duration()),
            Err(error) => eprintln!("{error}"),
        }
    }
    Ok(())
}

fn watch_own_jobs() -> Result<(), Box<dyn Error>> {
    let subscription = Subscription::builder()
        .subscribe("demo.Job")
        .set("demo.Job#threshold", "80 ms")
        .on_missed(|missed| eprintln!("{missed}"))
        .start(|event| {
            let number: u64 = event.get("number").expect("a job has a number");
            println!("job {number} was slow: {:.0?}", event.duration());
        })?;

    for number in 0..50 {
        let job = Job { number }.begin();
        thread::sleep(Duration::from_millis(number % 10 * 10));
        job.commit();
    }
    subscription.stop();
    Ok(())
}
