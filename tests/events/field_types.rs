//! What each type of field becomes in a recording.

use std::fmt;
use std::time::UNIX_EPOCH;

use jfr::{Event, FieldDescriptor, TimeUnit, Unit};
use jfr_format::read::Value;
use serde_json::json;

use crate::{recorded, texts};

/// Takes a value back to what the file holds.
fn stored(value: Value<'_>, field: &FieldDescriptor) -> serde_json::Value {
    match value {
        Value::Null => match field.type_name() {
            "int" => json!(i32::MIN),
            "long" => json!(i64::MIN),
            "float" | "double" => json!("NaN"),
            _ => json!(null),
        },
        Value::Bool(flag) => json!(flag),
        Value::Int(number) => json!(number),
        Value::Unsigned(number) => json!(number.cast_signed()),
        Value::Float(number) => json!(number),
        Value::Double(f64::INFINITY) => json!("Infinity"),
        Value::Double(number) => json!(number),
        Value::String(text) => json!(text),
        Value::Duration(span) => json!(match field.unit() {
            Some(Unit::Timespan(TimeUnit::Seconds)) => span.as_secs().cast_signed(),
            Some(Unit::Timespan(TimeUnit::Milliseconds)) => span.as_millis() as i64,
            _ => span.as_nanos().try_into().unwrap_or(i64::MAX),
        }),
        Value::Time(time) => json!(match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_millis() as i64,
            Err(before) => -(before.duration().as_millis() as i64),
        }),
        Value::Struct(thread) => json!(thread.get::<String>("javaName").unwrap()),
        other => panic!("no field is recorded as {other:?}"),
    }
}

#[test]
fn every_field_type_and_unit_keeps_its_value() {
    for specimen in jfr_specimens::all() {
        let name = specimen.event_type.name();
        let events = jfr_testing::record("", &specimen.commit);
        let event = events.iter().find(|event| event.name() == name).expect(name);
        for expected in specimen.fields {
            let place = format!("{name}.{}", expected.name);
            let field = event.event_type().field(expected.name).expect(&place);
            assert_eq!(Some(field), specimen.event_type.field(expected.name), "{place}");
            assert_eq!(field.type_name().rsplit('.').next(), Some(expected.kind), "{place}");
            assert_eq!(
                stored(event.get(expected.name).unwrap(), field),
                expected.stored,
                "{place}"
            );
        }
    }
}

#[test]
fn long_text_of_every_kind_is_cut_at_the_limit() {
    #[derive(Event)]
    struct Long<'a> {
        plain: &'a str,
        #[jfr(display)]
        shown: &'a str,
        hex: &'a [u8],
        after: u8,
    }

    let text = "世".repeat(30_000);
    let events = recorded::<Long<'_>>("", || {
        Long { plain: &text, shown: &text, hex: text.as_bytes(), after: 7 }.commit();
    });
    for (field, start) in [("plain", "世世"), ("shown", "世世"), ("hex", "e4b896")] {
        let cut: String = events[0].get(field).unwrap();
        assert!(cut.starts_with(start) && !cut.contains('\u{fffd}'), "{field}");
        assert!((65_000..=65_536).contains(&cut.len()), "{field} has {} bytes", cut.len());
    }
    assert_eq!(events[0].get::<u8>("after").unwrap(), 7);
}

#[derive(Event)]
struct Shown<T> {
    #[jfr(display)]
    text: T,
}

#[test]
fn formatting_may_commit_an_event() {
    let events = recorded::<Shown<u8>>("", || {
        let text = fmt::from_fn(|f| {
            f.write_str("out")?;
            Shown { text: "inner" }.commit();
            f.write_str("er")
        });
        Shown { text }.commit();
    });
    assert_eq!(texts(&events, "text"), ["inner", "outer"]);
}

#[test]
fn formatting_that_panics_loses_only_its_event() {
    let events = recorded::<Shown<u8>>("", || {
        Shown { text: fmt::from_fn(|_| panic!("a faulty impl")) }.commit();
        Shown { text: "next" }.commit();
    });
    assert_eq!(texts(&events, "text"), ["next"]);
}

#[test]
fn a_field_is_formatted_once_and_only_for_a_kept_event() {
    let calls = std::cell::Cell::new(0);
    let event = Shown {
        text: fmt::from_fn(|f| {
            calls.set(calls.get() + 1);
            f.write_str(&"x".repeat(10_000))
        }),
    };
    jfr_testing::record("*.Shown#enabled=false", || event.commit());
    jfr_testing::record("*.Shown#threshold=1h", || event.commit());
    assert_eq!(calls.get(), 0);
    jfr_testing::record("", || event.commit());
    assert_eq!(calls.get(), 1);
}
