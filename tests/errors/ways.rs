//! Each way to mark a site, with each common kind of error.

use std::any::type_name;
use std::error::Error;
use std::io;

use anyhow::Context;
use jfr::errors::{self, RecordErr};
use jfr::{instrument, record_errors};
use jfr_testing::record;

use crate::specimens::{alone, captured, counts, finish, sources, texts};

#[derive(Debug, thiserror::Error)]
#[error("cannot load")]
struct Load(#[from] io::Error);

fn full() -> io::Error {
    io::Error::other("full")
}

#[record_errors]
fn question<E: std::fmt::Display>(error: E) -> Result<(), E> {
    Err(error)?; // question
    Ok(())
}

#[instrument(err)]
fn returned<E: std::fmt::Display>(error: E) -> Result<(), E> {
    Err(error)
}

#[instrument(err)]
async fn awaited<E: std::fmt::Display>(error: E) -> Result<(), E> {
    Err(error)
}

fn assert_each_way_records<E: std::fmt::Display>(error: fn() -> E, message: &str) {
    let events = captured(|| {
        assert!(Err::<(), _>(error()).record_err().is_err());
        errors::record(&error());
        assert!(question(error()).is_err());
        assert!(returned(error()).is_err());
        assert!(finish(awaited(error())).is_err());
    });
    assert_eq!(texts(&events, "message"), [message; 5]);
    assert_eq!(texts(&events, "type"), [type_name::<E>(); 5]);
    let starts = ["record_err()", "errors::record(", "?; // question", "returned<", "awaited<"];
    for (source, start) in sources(&events).iter().zip(starts) {
        assert!(source.starts_with(start), "{source} is not {start}");
    }
}

#[test]
fn each_way_gives_the_message_the_type_and_the_place() {
    assert_each_way_records(full, "full");
    assert_each_way_records(|| Load(full()), "cannot load");
    assert_each_way_records(|| Box::<dyn Error>::from(full()), "full");
    assert_each_way_records(|| anyhow::Error::new(full()).context("saving"), "saving: full");
}

#[test]
fn the_twins_differ_in_the_message_alone() {
    #[instrument(err(Debug))]
    fn by_debug() -> Result<(), Option<u8>> {
        Err(Some(3))
    }

    let boxed: Box<dyn Error> = Box::new(Load(full()));
    let events = captured(|| {
        _ = Err::<(), _>(Load(full())).record_err_chain();
        errors::record_chain(&*boxed);
        _ = Err::<(), _>("text").record_err_debug();
        errors::record_debug(&[1, 2]);
        _ = by_debug();
    });
    let chain = "cannot load: full";
    assert_eq!(texts(&events, "message"), [chain, chain, "\"text\"", "[1, 2]", "Some(3)"]);
}

#[test]
fn an_ok_is_given_back_and_not_counted() {
    let ok = || Ok::<_, io::Error>(7);
    let events = captured(|| {
        assert_eq!(ok().record_err().record_err_chain().record_err_debug().unwrap(), 7);
    });
    assert!(events.is_empty());
}

#[test]
fn an_error_counts_at_each_site_that_it_passes_with_its_type_there() {
    #[record_errors]
    fn load() -> Result<(), Load> {
        Ok(Err(full())?)
    }

    #[record_errors]
    fn run() -> anyhow::Result<()> {
        load().record_err().context("running")?;
        Ok(())
    }

    let events = captured(|| _ = run());
    let types = [type_name::<io::Error>(), type_name::<Load>(), "anyhow::Error"];
    assert_eq!(texts(&events, "type"), types);
}

#[test]
fn a_function_counts_its_errors_though_its_own_event_is_not_recorded() {
    alone(|| {
        for options in ["errors.*#enabled=false", "*#threshold=1h", "*#throttle=0/s"] {
            let events = record(options, || {
                (0..50).for_each(|_| _ = returned("sync"));
                (0..60).for_each(|_| _ = finish(awaited("async")));
            });
            assert_eq!(counts(&events), [50, 60], "{options}");
            assert!(!events.iter().any(|event| event.name().starts_with("errors.")), "{options}");
        }
    });
}

#[test]
fn one_place_with_two_types_is_two_sites() {
    alone(|| {
        let events = record("", || {
            (0..10).for_each(|_| _ = question(1_u8));
            (0..20).for_each(|_| _ = question(2_u16));
        });
        assert_eq!(counts(&events), [20, 10]);
    });
}
