//! Commits inside commits, and panics inside them.

use std::{fmt, panic};

use jfr::Event;
use jfr_testing::{isolated, record};

use crate::events::{lost, named, step, steps};

#[derive(Event)]
#[name("test.Shown")]
#[stack_trace(false)]
struct Shown<T: fmt::Display> {
    before: u64,
    #[jfr(display)]
    value: T,
}

fn show(value: impl Fn(&mut fmt::Formatter<'_>) -> fmt::Result) {
    Shown { before: 1, value: fmt::from_fn(value) }.commit();
}

fn shown(events: &[jfr_format::read::Event]) -> Vec<String> {
    named(events, "test.Shown").map(|event| event.get("value").unwrap()).collect()
}

#[test]
fn a_display_impl_can_commit() {
    isolated("", || {
        let events = record("", || {
            show(|f| {
                f.write_str("out")?;
                show(|f| f.write_str("inner"));
                f.write_str("er")
            });
        });
        assert_eq!(shown(&events), ["inner", "outer"]);
        assert_eq!(lost(&events), 0);
    });
}

#[test]
fn the_drop_of_a_field_can_commit() {
    struct CommitsOnDrop;
    impl Drop for CommitsOnDrop {
        fn drop(&mut self) {
            step(1);
        }
    }
    impl fmt::Display for CommitsOnDrop {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            drop(Self);
            f.write_str("dropped")
        }
    }
    isolated("", || {
        let events = record("", || Shown { before: 1, value: CommitsOnDrop }.begin().commit());
        assert_eq!((shown(&events), steps(&events)), (vec!["dropped".to_owned()], vec![1, 1]));
    });
}

#[test]
fn a_panic_while_encoding_leaves_no_half_record_and_its_hook_can_commit() {
    isolated("", || {
        let events = record("", || {
            step(1);
            panic::set_hook(Box::new(|_| show(|f| f.write_str("from the hook"))));
            show(|f| f.write_str("half").map(|()| panic!("in a Display impl")));
            drop(panic::take_hook());
            show(|f| f.write_str("whole"));
            step(2);
        });
        assert_eq!(shown(&events), ["from the hook", "whole"]);
        assert_eq!((steps(&events), lost(&events)), (vec![1, 2], 1));
    });
}

#[test]
fn an_endless_display_impl_is_cut() {
    isolated("", || {
        let events = record("", || show(|f| (0..).try_for_each(|_: u64| f.write_str("ééé"))));
        let text = &shown(&events)[0];
        assert!((65_000..=65_600).contains(&text.len()) && !text.ends_with('é'), "{}", text.len());
    });
}
