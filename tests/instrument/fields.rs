//! What `fields(…)` records, and when it is evaluated.

use std::cell::Cell;
use std::fmt::{self, Debug, Display};
use std::net::Ipv4Addr;
use std::time::Duration;

use jfr::instrument;

use crate::{finish, names, numbers, pause, recorded, texts};

#[test]
fn every_form_of_field_is_recorded_and_no_other_argument() {
    #[instrument(fields(key, size: usize = value.len(), %peer, ?mode, first = ?value.first(), x: u8))]
    fn store<M: Debug>(key: &str, value: &[u8], peer: impl Display, mode: M, (x, _): (u8, u8)) {}

    let events = recorded("", || store("k", &[7, 8], Ipv4Addr::LOCALHOST, Some("m"), (5, 6)));
    let text = ["key", "peer", "mode", "first"].map(|field| texts(&events, field).remove(0));
    assert_eq!(text, ["k", "127.0.0.1", "Some(\"m\")", "Some(7)"]);
    assert_eq!([numbers(&events, "size"), numbers(&events, "x")], [[2], [5]]);
    assert!(events[0].event_type().field("value").is_none());
}

#[test]
fn values_are_those_at_entry() {
    macro_rules! changer {
        ($name:ident, [$($option:ident)?], $($mode:ident)?) => {
            #[instrument(fields(count, word, owned, unique, %cell, seen: u8 = cell.byte()), $($option)?)]
            $($mode)? fn $name(
                mut count: u64,
                mut word: &str,
                owned: String,
                unique: &mut String,
                cell: &Shared,
            ) -> usize {
                count += 1;
                word = &word[1..];
                unique.clear();
                cell.0.set(9);
                owned.into_bytes().len() + word.len() + count as usize
            }
        };
    }
    struct Shared(Cell<u8>);
    impl Shared {
        fn byte(&self) -> u8 {
            self.0.get()
        }
    }
    impl Display for Shared {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{}", self.byte())
        }
    }
    changer!(plain, [],);
    changer!(returning, [ret],);
    changer!(waiting, [], async);

    let (text, cell) = (|| "text".to_owned(), || Shared(Cell::new(2)));
    let events = recorded("", || {
        assert_eq!(plain(1, "word", text(), &mut text(), &cell()), 9);
        assert_eq!(returning(1, "word", text(), &mut text(), &cell()), 9);
        assert_eq!(finish(waiting(1, "word", text(), &mut text(), &cell())), 9);
    });
    assert_eq!([numbers(&events, "count"), numbers(&events, "seen")], [[1; 3], [2; 3]]);
    for (field, value) in [("word", "word"), ("owned", "text"), ("unique", "text"), ("cell", "2")] {
        assert_eq!(texts(&events, field), [value; 3]);
    }
}

#[test]
fn plain_values_are_those_at_entry_too() {
    #[instrument(fields(count, word))]
    fn change(mut count: u64, mut word: &str) -> String {
        count += 1;
        word = &word[1..];
        format!("{count}{word}")
    }
    let events = recorded("", || assert_eq!(change(1, "word"), "2ord"));
    assert_eq!(numbers(&events, "count"), [1]);
    assert_eq!(texts(&events, "word"), ["word"]);
}

#[test]
fn nested_and_interleaved_calls_keep_their_own_values() {
    #[instrument(fields(text))]
    fn shorten(text: String) {
        if text.len() > 1 {
            shorten(text[..text.len() / 100].to_owned());
        }
    }
    #[instrument(fields(text))]
    async fn wait(text: String) {
        drop(text);
        pause().await;
    }
    let events = recorded("", || {
        shorten("x".repeat(10_000));
        finish(async { tokio::join!(biased; wait("ab".to_owned()), wait("cde".to_owned())) });
    });
    let lengths: Vec<_> = texts(&events, "text").iter().map(String::len).collect();
    assert_eq!(lengths, [1, 100, 10_000, 2, 3]);
}

#[test]
fn a_field_is_evaluated_once_and_only_while_its_type_is_enabled() {
    #[instrument(fields(run: u8 = runs.replace(runs.get() + 1)))]
    fn plain(runs: &Cell<u8>) {}
    #[instrument(fields(run = %runs.replace(runs.get() + 1)), ret)]
    fn returning(runs: &Cell<u8>) {}
    #[instrument(fields(run: u8 = runs.replace(runs.get() + 1)))]
    async fn waiting(runs: &Cell<u8>) {
        pause().await;
    }
    let runs = Cell::new(0);
    let call_each = || _ = (plain(&runs), returning(&runs), finish(waiting(&runs)));

    let turn = jfr_testing::take_turn();
    call_each();
    drop(turn);
    assert!(recorded("instrument.*#enabled=false", call_each).is_empty());
    assert_eq!(runs.get(), 0);
    assert_eq!((recorded("", call_each).len(), runs.get()), (3, 3));
}

#[test]
fn an_argument_named_like_a_field_of_the_event_gets_an_underscore() {
    #[instrument(fields(duration, outcome, polls, result, r#type))]
    async fn clash(duration: Duration, outcome: &str, polls: u8, result: u8, r#type: u8) {}

    let hour = Duration::from_secs(3600);
    let events = recorded("", || finish(clash(hour, "mine", 7, 8, 9)));
    assert_eq!(events[0].get::<Duration>("duration_").unwrap(), hour);
    assert_eq!([texts(&events, "outcome_"), texts(&events, "outcome")], [["mine"], ["ok"]]);
    let fields = ["polls_", "polls", "result", "type"];
    assert_eq!(fields.map(|field| numbers(&events, field)[0]), [7, 1, 8, 9]);
}

#[derive(PartialEq)]
struct Unprintable;

impl Display for Unprintable {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("cannot be shown")
    }
}

#[instrument(fields(%value))]
fn show(value: impl Display) -> u8 {
    1
}

#[instrument(err)]
async fn fail() -> Result<(), Unprintable> {
    Err(Unprintable)
}

#[test]
fn a_display_that_panics_loses_the_event_and_not_the_call() {
    let mut events = jfr_testing::record("", || {
        assert_eq!(show(Unprintable), 1);
        assert!(finish(fail()) == Err(Unprintable));
        assert_eq!(show("fine"), 1);
    });
    let lost: Vec<_> = events.extract_if(.., |event| event.name() == "rust.EventsLost").collect();
    assert_eq!(numbers(&lost, "count").iter().sum::<u64>(), 2);
    events.retain(|event| event.name().starts_with("instrument."));
    assert_eq!(names(&events), ["show"]);
    assert_eq!(texts(&events, "value"), ["fine"]);
}

#[test]
fn a_member_names_its_field() {
    struct Entry {
        key: String,
        size: u64,
        tags: Vec<u8>,
    }
    impl Entry {
        #[jfr::instrument(fields(self.key, self.size: u64, ?other.0.tags))]
        async fn merge(self, other: (Self,)) {}
    }
    let entry = |size| Entry { key: "a".to_owned(), size, tags: vec![size as u8] };
    let events = recorded("", || crate::finish(entry(1).merge((entry(2),))));
    assert_eq!([texts(&events, "key"), texts(&events, "tags")], [["a"], ["[2]"]]);
    assert_eq!(events[0].get::<u64>("size").unwrap(), 1);
}
