//! The user's function is on top of the stack trace of a sample or a panic.

use std::hint::black_box;
use std::panic::{catch_unwind, panic_any};
use std::pin::{Pin, pin};

use jfr::errors::RecordErr;
use jfr::{instrument, record_errors};
use jfr_testing::isolated;

use crate::specimens::{finish, recorded};

type Outcome = Result<(), &'static str>;

#[inline(never)]
fn by_method() {
    _ = Outcome::Err("no").record_err();
}

#[inline(never)]
fn by_function() {
    jfr::errors::record("no");
}

#[record_errors]
#[inline(never)]
fn by_question_mark() -> Outcome {
    Err("no")?
}

#[instrument(err)]
#[inline(never)]
fn by_return() -> Outcome {
    Err("no")
}

#[instrument(err, scope)]
async fn by_async_return() -> Outcome {
    Err("no")
}

fn by_macro() {
    panic!("no");
}

fn by_payload() {
    panic_any(1);
}

fn by_unwrap() {
    black_box(None::<()>).unwrap();
}

fn by_expect() {
    black_box(Outcome::Err("no")).expect("yes");
}

fn by_assertion() {
    assert_eq!(black_box(1), 2);
}

fn assert_on_top(name: &str, functions: &[&str], run: impl FnOnce()) {
    isolated("", || {
        let events = recorded(name, "", run);
        assert_eq!(events.len(), functions.len());
        for (event, function) in events.iter().zip(functions) {
            let frames = event.stack_trace().unwrap().frames();
            let frames =
                Vec::from_iter(frames.map(|it| format!("{}::{}", it.class(), it.method())));
            assert_eq!(frames[0], format!("errors::stacks::{function}"), "{frames:#?}");
        }
    });
}

#[test]
fn a_sample_begins_at_its_site() {
    let last = "by_async_return::{{closure}}";
    let functions = ["by_method", "by_function", "by_question_mark", "by_return", last];
    assert_on_top("rust.Error", &functions, || {
        by_method();
        by_function();
        let not_inlined: Pin<&mut dyn Future<Output = Outcome>> = pin!(by_async_return());
        _ = (by_question_mark(), by_return(), finish(black_box(not_inlined)));
    });
}

#[test]
fn a_panic_begins_at_the_function_that_panicked() {
    let functions = ["by_macro", "by_payload", "by_unwrap", "by_expect", "by_assertion"];
    assert_on_top("rust.Panic", &functions, || {
        for way in [by_macro, by_payload, by_unwrap, by_expect, by_assertion] {
            catch_unwind(way).unwrap_err();
        }
    });
}
