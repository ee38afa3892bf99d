//! Events fill the user's own types through serde.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use jfr_format::read::{ErrorKind, Event};
use jfr_format::write::Payload;
use jfr_testing::by_hand::{Chunk, START, STRING};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::events;
use crate::written::{Call, event_of};

fn only_event(chunk: &Chunk) -> Event {
    events(&chunk.bytes()).remove(0)
}

fn text(text: &str) -> Vec<u8> {
    Payload::default().string(text).as_bytes().to_vec()
}

/// The one field of an event, which has this type and these bytes.
fn field<T: for<'a> Deserialize<'a>>(of: &str, bytes: &[u8]) -> Result<T, String> {
    #[derive(Deserialize)]
    struct One<T> {
        a: T,
    }
    let event =
        only_event(Chunk::declaring(&[&format!("20 !E a:{of}"), "21 P x:4"]).event(20, bytes));
    event.deserialize::<One<T>>().map(|one| one.a).map_err(|error| error.to_string())
}

#[test]
fn fields_are_found_by_name_with_their_times_threads_and_frames() {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Mine<'a> {
        due: SystemTime,
        timeout: Duration,
        size: u64,
        path: &'a str,
        start_time: SystemTime,
        #[serde(borrow)]
        event_thread: Thread<'a>,
        stack_trace: Trace,
    }
    #[derive(Deserialize)]
    struct Thread<'a> {
        #[serde(borrow, rename = "javaName")]
        name: Cow<'a, str>,
    }
    #[derive(Deserialize)]
    struct Trace {
        frames: Vec<Frame>,
    }
    #[derive(Deserialize)]
    struct Frame {
        r#type: Kind,
    }
    #[derive(Deserialize, Debug, PartialEq)]
    enum Kind {
        Inlined,
        Native,
    }

    let path = Some("/größe".into());
    let event =
        event_of(Call { path, size: u64::MAX, timeout: 1500, due: 2001, ..Call::default() });
    let mine: Mine = event.deserialize().unwrap();
    assert_eq!((mine.path, mine.size), ("/größe", u64::MAX));
    assert_eq!(mine.timeout, Duration::from_millis(1500));
    assert_eq!(mine.due, SystemTime::UNIX_EPOCH + Duration::from_millis(2001));
    assert_eq!(mine.start_time, SystemTime::UNIX_EPOCH + Duration::new(START, 2000));
    assert!(matches!(mine.event_thread.name, Cow::Borrowed("worker")));
    let kinds: Vec<_> = mine.stack_trace.frames.into_iter().map(|frame| frame.r#type).collect();
    assert_eq!(kinds, [Kind::Inlined, Kind::Native]);
}

#[test]
fn null_and_not_available_are_none() {
    #[derive(Deserialize, Debug, Default, PartialEq)]
    struct Mine {
        path: Option<String>,
        status: Option<i32>,
        ratio: Option<f64>,
        timeout: Option<Duration>,
        due: Option<SystemTime>,
    }
    let (timeout, due) = (i64::MIN, i64::MIN);
    let event =
        event_of(Call { status: i32::MIN, ratio: f64::NAN, timeout, due, ..Call::default() });
    assert_eq!(event.deserialize::<Mine>().unwrap(), Mine::default());
}

#[test]
fn what_is_recorded_as_text_reads_as_its_own_type() {
    assert_eq!(field("2", &text("true")), Ok(Some(true)));
    assert_eq!(field("2", &text(&u128::MAX.to_string())), Ok(u128::MAX));
    assert_eq!(field("2", &text("ß")), Ok('ß'));
    let event = only_event(Chunk::declaring(&["20 !E a:2"]).event(20, &text("false")));
    assert_eq!(event.get::<Option<bool>>("a").unwrap(), Some(false));
}

#[test]
fn a_map_takes_all_that_the_event_holds() {
    let all: Value = event_of(Call { due: -1, ..Call::default() }).deserialize().unwrap();
    assert_eq!(all["path"], Value::Null);
    assert_eq!(all["duration"], json!({ "secs": 0, "nanos": 500 }));
    assert_eq!(all["due"], json!({ "secs_since_epoch": -1, "nanos_since_epoch": 999_000_000 }));
    assert_eq!(all["stackTrace"]["frames"][0]["method"]["name"], "add");
}

#[test]
fn an_error_names_the_field() {
    #[derive(Deserialize, Debug)]
    enum Colour {
        Red,
    }
    type Points = Vec<std::collections::BTreeMap<String, i8>>;
    for (error, expected) in [
        (field::<u8>("4", &[0x80, 2]).err(), "`a` of E: invalid value: integer `256`, expected u8"),
        (field::<String>("2", &[0]).err(), "`a` of E: found null or N/A, expected a string"),
        (field::<Points>("21[]", &[2, 1, 0x80, 1]).err(), "field `a[1].x` of E"),
        (field::<[u8; 1]>("4[]", &[2, 1, 2]).err(), "`a` of E: found 2 elements, expected 1"),
        (field::<Colour>("2", &text("\x1b[m")).err(), r"`a` of E: unknown variant `\u{1b}[m`"),
        (
            field::<Duration>("3", &[1]).err(),
            "`a` of E: found integer `1`, expected struct Duration",
        ),
    ] {
        assert!(error.as_ref().unwrap().contains(expected), "{error:?}");
    }
    let error = event_of(Call::default()).deserialize::<Duration>().unwrap_err();
    assert!(error.to_string().starts_with("demo.Call: "), "{error}");
}

#[test]
fn a_missing_field_is_named() {
    #[derive(Deserialize, Debug)]
    struct Mine {
        #[serde(rename = "sise")]
        _size: u64,
    }
    let error = event_of(Call::default()).deserialize::<Mine>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoSuchField);
    assert_eq!(error.to_string(), "demo.Call: there is no field `sise`");
}

#[test]
fn a_circle_of_constants_is_an_error_only_if_it_is_followed() {
    #[derive(Deserialize)]
    struct Mine {
        n: u8,
    }
    let mut chunk = Chunk::declaring(&["20 !E group:*21 n:4", "21 Group parent:*21"]);
    let event = only_event(chunk.constant(21, 1, &[1]).event(20, &[1, 7]));
    assert_eq!(event.deserialize::<Mine>().unwrap().n, 7);
    let error = event.deserialize::<Value>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert!(error.to_string().ends_with("parent…` of E: values nest more than 64 deep"), "{error}");
}

#[test]
fn constants_that_double_at_each_step_meet_the_limit() {
    let mut chunk = Chunk::declaring(&["20 !E tree:*21", "21 Tree name:2 left:*21 right:*21"]);
    chunk.constant(STRING, 1, &text(&"x".repeat(5000)));
    for key in 1..40 {
        chunk.constant(21, key.into(), &[2, 1, key + 1, key + 1]);
    }
    let error = only_event(chunk.event(20, &[1])).deserialize::<Value>().unwrap_err();
    assert!(error.to_string().ends_with("unfolds to more than 64 MiB"), "{error}");
}
