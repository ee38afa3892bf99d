//! `outcome`, `ret` and `err`.

use std::fmt;
use std::num::ParseIntError;

use jfr::instrument;

use crate::{assert_panics, finish, names, pause, recorded, texts};

#[instrument]
fn plain(text: &str) -> Result<u8, ParseIntError> {
    assert!(!text.is_empty());
    text.parse()
}

#[instrument(ret, err)]
fn both(text: &str) -> Result<u8, ParseIntError> {
    assert!(!text.is_empty());
    Ok(text.parse::<u8>()? + 1)
}

#[instrument(ret, err)]
async fn both_later(text: &str) -> Result<u8, ParseIntError> {
    pause().await;
    assert!(!text.is_empty());
    Ok(text.parse::<u8>()? + 1)
}

fn succeed_fail_and_panic(parse: fn(&str) -> Result<u8, ParseIntError>) {
    assert!(parse("1").is_ok() && parse("x").is_err());
    assert_panics(|| parse(""));
}

#[test]
fn without_err_every_return_is_ok() {
    let events = recorded("", || succeed_fail_and_panic(plain));
    assert_eq!(texts(&events, "outcome"), ["ok", "ok", "panic"]);
}

#[test]
fn with_ret_and_err_the_one_that_does_not_apply_is_null() {
    for parse in [both, |text: &str| finish(both_later(text))] {
        let events = recorded("", || succeed_fail_and_panic(parse));
        assert_eq!(texts(&events, "outcome"), ["ok", "error", "panic"]);
        assert_eq!(texts(&events, "result"), ["2", "null", "null"]);
        assert_eq!(texts(&events, "error"), ["null", "invalid digit found in string", "null"]);
    }
}

#[test]
fn ret_alone_records_the_whole_value() {
    #[instrument(ret)]
    fn echo(value: Result<u8, &str>) -> Result<u8, &str> {
        value
    }
    let events = recorded("", || _ = (echo(Ok(1)), echo(Err("no"))));
    assert_eq!(texts(&events, "result"), ["Ok(1)", "Err(\"no\")"]);
    assert_eq!(texts(&events, "outcome"), ["ok", "ok"]);
}

#[test]
fn err_can_use_debug_and_asks_nothing_of_the_value() {
    struct Opaque;
    #[instrument(err(Debug))]
    fn refuse() -> Result<Opaque, Option<u8>> {
        Err(Some(4))
    }
    assert_eq!(texts(&recorded("", || _ = refuse()), "error"), ["Some(4)"]);
}

#[test]
fn a_value_is_not_formatted_for_an_event_that_is_not_kept() {
    struct Watchful(std::cell::Cell<bool>);
    impl fmt::Debug for Watchful {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0.set(true);
            Ok(())
        }
    }
    #[instrument(ret)]
    fn now() -> Watchful {
        Watchful(false.into())
    }
    #[instrument(ret)]
    async fn later() -> Watchful {
        Watchful(false.into())
    }
    for (options, is_kept) in [("*#threshold=1h", false), ("settings=none", false), ("", true)] {
        recorded(options, || assert_eq!([now().0.get(), finish(later()).0.get()], [is_kept; 2]));
    }
}

#[test]
fn a_healthy_call_during_unwinding_is_ok() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            _ = (plain("1"), both("1"), finish(both_later("1")));
        }
    }
    let events = recorded("", || {
        assert_panics(|| {
            let _cleanup = Cleanup;
            plain("")
        });
    });
    assert_eq!(names(&events), ["plain", "plain", "both", "both_later"]);
    assert_eq!(texts(&events, "outcome"), ["panic", "ok", "ok", "ok"]);
}
