//! Few errors are formatted, and no `Display` can harm the program or the recording.

use std::cell::Cell;
use std::error::Error;
use std::fmt::{self, Display, Formatter};

use jfr::errors;
use jfr_testing::record;

use crate::specimens::{alone, captured, counts, fail, of_type, texts};

#[test]
fn only_a_candidate_for_a_sample_is_formatted() {
    alone(|| {
        let calls = Cell::new(0);
        let error = fmt::from_fn(|f| write!(f, "{}", calls.replace(calls.get() + 1)));
        let run = || (0..50_000).for_each(|_| errors::record(&error));
        run();
        assert_eq!(counts(&record("rust.Error#enabled=false", run)), [50_000]);
        run();
        assert_eq!(calls.get(), 0);
        let samples = of_type(&record("", run), "rust.Error");
        assert!((5..5000).contains(&calls.get()), "{calls:?}");
        assert!((5..=calls.get()).contains(&samples.len()), "{}", samples.len());
    });
}

#[test]
fn a_sample_that_was_held_has_its_whole_message() {
    alone(|| {
        let messages = [1, 1, 1, 0, 63, 64, 5000].map(|count| "é".repeat(count));
        let events = record("", || messages.iter().for_each(|message| fail(message, 1)));
        assert_eq!(texts(&of_type(&events, "rust.Error"), "message"), messages);
    });
}

#[test]
fn a_display_that_panics_gives_a_sample_that_says_so() {
    alone(|| {
        let events = record("", || {
            errors::record(&fmt::from_fn(|f| f.write_str("half").map(|()| panic!("in Display"))));
            fail("after", 1);
        });
        let messages = texts(&of_type(&events, "rust.Error"), "message");
        assert_eq!(messages, ["(formatting it panicked)", "after"]);
        assert_eq!(counts(&events), [1, 1]);
        assert!(of_type(&events, "rust.EventsLost").is_empty());
    });
}

#[test]
fn errors_that_a_display_records_are_counted_but_not_sampled() {
    struct Recursive;

    impl Display for Recursive {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            errors::record(self);
            f.write_str("outer")
        }
    }

    alone(|| {
        let events = record("", || (0..3).for_each(|_| errors::record(&Recursive)));
        assert_eq!(texts(&of_type(&events, "rust.Error"), "message"), ["outer"; 3]);
        assert_eq!(counts(&events), [3, 3]);
    });
}

#[track_caller]
fn assert_cut(start: &str, run: impl FnOnce()) {
    let [message] = texts(&captured(run), "message").try_into().unwrap();
    assert!(message.starts_with(start) && message.ends_with('…'), "{message:.80}");
    assert!(message.len() <= 64 << 10, "{}", message.len());
}

#[test]
fn an_endless_display_is_cut_whether_or_not_it_heeds_errors() {
    let heeding = fmt::from_fn(|f| {
        loop {
            f.write_str("né")?;
        }
    });
    let deaf = fmt::from_fn(|f| {
        loop {
            _ = f.write_str("no");
        }
    });
    assert_cut("néné", || errors::record(&heeding));
    assert_cut("nono", || errors::record(&deaf));
}

#[derive(Debug)]
struct Circle {
    shows_source: bool,
}

impl Display for Circle {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.shows_source { write!(f, "a {}", self.source().unwrap()) } else { Ok(()) }
    }
}

impl Error for Circle {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self)
    }
}

#[test]
fn a_circle_of_sources_is_cut() {
    assert_cut(": : ", || errors::record_chain(&Circle { shows_source: false }));
}

#[test]
fn a_display_that_calls_itself_without_end_does_not_overflow_the_stack() {
    alone(|| assert_cut("a a ", || errors::record(&Circle { shows_source: true })));
}

#[test]
fn a_display_that_fails_leaves_what_it_wrote() {
    let failing = fmt::from_fn(|f| f.write_str("half").and(Err(fmt::Error)));
    assert_eq!(texts(&captured(|| errors::record(&failing)), "message"), ["half"]);
}
