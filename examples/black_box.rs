//! Keeps verbose events in memory, and writes them only when something goes wrong.
//!
//! `cargo run --example black_box` ends well and leaves no file. With the argument `trigger` or
//! `panic`, `black_box.jfr` holds the steps that led up to the fault.

use std::env;

use jfr::{Event, Recording};

/// Far too many to keep on disk all day.
#[derive(Event)]
#[name("demo.Booking")]
#[enabled(false)]
struct Booking {
    number: u64,
    balance: i64,
}

fn main() -> Result<(), jfr::Error> {
    Recording::builder()
        .name("black-box")
        .set("demo.Booking#enabled", "true")
        .disk(false)
        .max_size(2 << 20)
        .destination("black_box.jfr")
        .dump_on_panic(true)
        .dump_on_exit(false)
        .start()?
        .detach();

    let mut balance = 0;
    for number in 0..200_000 {
        balance += if number % 2 == 0 { 10 } else { -10 };
        Booking { number, balance }.commit();
    }
    match env::args().nth(1).as_deref() {
        Some("trigger") => {
            jfr::trigger("the books do not balance");
            println!("see: rjfr print --events rust.Trigger black_box.jfr");
        }
        Some("panic") => panic!("the books do not balance"),
        _ => println!("all is well, so nothing was written"),
    }
    Ok(())
}
