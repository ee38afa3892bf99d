//! The errors of a site are counted and sampled by kind.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::{fmt, thread};

use jfr::errors::{self, RecordErr};
use jfr::read::Event;
use jfr::{instrument, record_errors};
use jfr_testing::record;

use crate::specimens::{alone, captured, of_type, texts};

/// The sum of a field for each kind.
fn by_kind(events: &[Event], name: &str, field: &str) -> BTreeMap<String, u64> {
    let events = of_type(events, name);
    let mut sums = BTreeMap::new();
    for (event, kind) in events.iter().zip(texts(&events, "kind")) {
        *sums.entry(kind).or_default() += event.get::<u64>(field).unwrap();
    }
    sums
}

#[test]
fn a_common_kind_hides_no_rare_one_at_its_site() {
    alone(|| {
        let events = record("", || {
            for number in 0..30_000 {
                let is_rare = number % 5000 == 2500;
                let kind = if is_rare { ErrorKind::PermissionDenied } else { ErrorKind::NotFound };
                _ = Err::<(), _>(io::Error::from(kind)).record_err();
            }
        });
        let expected = [("NotFound".to_owned(), 29_994), ("PermissionDenied".to_owned(), 6)].into();
        assert_eq!(by_kind(&events, "rust.ErrorStatistics", "count"), expected);
        assert_eq!(by_kind(&events, "rust.Error", "weight"), expected);
        let messages = texts(&of_type(&events, "rust.Error"), "message");
        assert_eq!(messages.iter().filter(|message| *message == "permission denied").count(), 6);
    });
}

#[test]
fn variants_are_kinds_and_other_types_have_none() {
    #[derive(Debug)]
    #[expect(dead_code)]
    enum Refusal<'a> {
        Busy,
        Unknown(&'a str),
    }

    #[record_errors(debug)]
    fn pass<E: fmt::Debug>(error: E) -> Result<(), E> {
        Err(error)?
    }

    #[instrument(err(Debug))]
    fn refuse() -> Result<(), Refusal<'static>> {
        Err(Refusal::Busy)
    }

    alone(|| {
        let name = String::from("borrowed");
        let samples = captured(|| {
            _ = pass(Refusal::Unknown(&name));
            _ = pass(Refusal::Busy);
            _ = refuse();
            _ = pass(name.clone());
            _ = pass(7_u8);
            errors::record(&io::Error::from(ErrorKind::TimedOut));
            errors::record("text");
        });
        let expected = ["variant 1", "variant 0", "variant 0", "null", "null", "TimedOut", "null"];
        assert_eq!(texts(&samples, "kind"), expected);
    });
}

fn fail_with(status: u32) {
    assert_eq!(Err::<(), _>(status).record_err_by(|status| *status), Err(status));
}

#[test]
fn kinds_beyond_the_limit_are_counted_together_on_every_thread() {
    alone(|| {
        let events = record("", || {
            (0..1000).for_each(fail_with);
            // This thread meets the site's kinds only after it has met the others.
            thread::spawn(|| (0..1000).rev().for_each(fail_with)).join().unwrap();
        });
        let mut expected: BTreeMap<_, _> = (0..32).map(|kind| (kind.to_string(), 2)).collect();
        expected.insert("(other)".to_owned(), 2 * (1000 - 32));
        assert_eq!(by_kind(&events, "rust.ErrorStatistics", "count"), expected);
        assert_eq!(by_kind(&events, "rust.Error", "weight"), expected);
    });
}

#[test]
fn no_kind_is_asked_for_without_a_recording() {
    alone(|| _ = Err::<(), _>("no").record_err_by(|_| -> u8 { panic!("asked") }));
}
