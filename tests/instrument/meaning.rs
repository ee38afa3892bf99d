//! Functions of every shape do what they do without the attribute.

#![allow(unsafe_code)]

use std::error::Error;
use std::fmt::Debug;
use std::panic::Location;

use jfr::instrument;

use crate::{assert_panics, finish, pause, recorded, texts};

#[test]
fn early_returns_and_question_marks_leave_the_function() {
    #[instrument(ret, err)]
    fn parse(text: &str) -> Result<Box<dyn Debug>, Box<dyn Error>> {
        if text.is_empty() {
            return Ok(Box::new("nothing"));
        }
        Ok(Box::new(text.parse::<u8>()?))
    }
    let events = recorded("", || _ = ["", "1", "x"].map(parse));
    assert_eq!(texts(&events, "result"), ["\"nothing\"", "1", "null"]);
}

#[test]
fn a_function_can_return_a_borrow() {
    struct Names(Vec<String>);
    #[instrument(ret, fields(index))]
    impl Names {
        fn get(&self, index: usize) -> &str {
            &self.0[index]
        }
        fn get_mut(&mut self, index: usize) -> &mut String {
            &mut self.0[index]
        }
        async fn wait_for(&mut self, index: usize) -> &mut String {
            pause().await;
            &mut self.0[index]
        }
    }
    let mut names = Names(vec!["a".to_owned()]);
    let events = recorded("", || {
        names.get_mut(0).push('b');
        finish(names.wait_for(0)).push('c');
        assert_eq!(names.get(0), "abc");
    });
    assert_eq!(texts(&events, "result"), ["\"a\"", "\"ab\"", "\"abc\""]);
}

#[test]
fn the_return_type_may_be_opaque_or_guide_inference() {
    #[instrument(ret)]
    fn count(to: u8) -> impl Iterator<Item = u8> + Debug {
        0..to
    }
    #[instrument]
    async fn gather<C: FromIterator<u8>>(to: u8) -> C {
        count(to).collect()
    }
    let events = recorded("", || assert_eq!(finish(gather::<Vec<_>>(2)), [0, 1]));
    assert_eq!(texts(&events, "outcome"), ["ok", "ok"]);
}

#[test]
fn a_function_may_never_return() {
    #[instrument]
    fn give_up() -> ! {
        panic!("giving up")
    }
    assert_eq!(texts(&recorded("", || assert_panics(|| give_up())), "outcome"), ["panic"]);
}

#[test]
fn track_caller_sees_the_caller() {
    #[instrument]
    #[track_caller]
    fn line() -> u32 {
        Location::caller().line()
    }
    assert_eq!(recorded("", || assert_eq!(line(), line!())).len(), 1);
}

#[test]
fn a_function_may_be_unsafe() {
    #[instrument(ret)]
    unsafe fn read(pointer: *const u8) -> u8 {
        // SAFETY: the caller gives a valid pointer.
        unsafe { *pointer }
    }
    // SAFETY: the pointer comes from a reference.
    let events = recorded("", || assert_eq!(unsafe { read(&7) }, 7));
    assert_eq!(texts(&events, "result"), ["7"]);
}

#[test]
fn a_future_stays_send_when_its_fields_are_not() {
    #[instrument(scope, ret, fields(key, shared = %std::rc::Rc::new(key)))]
    async fn load(key: &str) -> usize {
        pause().await;
        key.len()
    }
    fn sendable<F: Send + Sync>(future: F) -> F {
        future
    }
    let events = recorded("", || assert_eq!(finish(sendable(load("key"))), 3));
    assert_eq!(texts(&events, "shared"), ["key"]);
}
