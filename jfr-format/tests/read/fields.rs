//! Fields of every encoding, as other producers write them, and the errors of `get`.

use std::borrow::Cow;

use jfr_format::read::{Array, ErrorKind, Event, Struct, Value};
use jfr_format::write::Payload;
use jfr_testing::by_hand::{Chunk, STRING};
use proptest::prelude::*;

use crate::{events, seeded};

fn event(fields: &str, bytes: &[u8]) -> Event {
    let classes = [&*format!("20 !E {fields}"), "21 Point x:4 y:4", "22 =Name text:2"];
    let mut chunk = Chunk::declaring(&classes);
    chunk.constant(STRING, 1, b"\x03\x06pooled").constant(22, 1, b"\x02\x01");
    chunk.constant(21, 1, &[1, 2]).constant(21, 1, &[3, 4]);
    events(&chunk.event(20, bytes).bytes()).remove(0)
}

#[test]
fn strings_are_read_in_all_six_encodings() {
    for (bytes, expected) in [
        (&b"\x00"[..], None),
        (b"\x01", Some("")),
        (b"\x02\x01", Some("pooled")),
        (b"\x02\x09", None),
        (b"\x03\x03a\xc3\xa5", Some("aå")),
        (b"\x03\x02a\xe5", Some("a\u{fffd}")),
        (b"\x04\x02a\xe5\x01", Some("aå")),
        (b"\x04\x01\x80\xb0\x03", Some("\u{fffd}")),
        (b"\x05\x02a\xe5", Some("aå")),
    ] {
        let event = event("text:2 after:4", &[bytes, &[7]].concat());
        assert_eq!(event.get::<Option<Cow<str>>>("text").unwrap().as_deref(), expected);
        assert_eq!(event.get::<u8>("after").unwrap(), 7);
    }
}

#[test]
fn narrow_numbers_keep_their_sign() {
    let bytes = b"\xff\xff\xff\x03\xff\xff\xff\xff\x0f\xe5\x01\x3f\xc0\0\0";
    let event = event("byte:6 short:5 int:4 char:7 float:8", bytes);
    assert_eq!(["byte", "short", "int"].map(|name| event.get::<i8>(name).unwrap()), [-1; 3]);
    assert_eq!(event.get::<char>("char").unwrap(), 'å');
    assert_eq!(event.get::<f32>("float").unwrap(), 1.5);
}

#[test]
fn structs_and_arrays_are_read_in_place_and_from_pools() {
    let event = event("at:21 all:21[] names:*22[] kept:*21", &[5, 6, 2, 1, 2, 3, 4, 2, 1, 0, 1]);
    assert_eq!(event.get::<Struct>("at").unwrap().type_name(), "Point");
    assert_eq!(event.get::<i32>("at.y").unwrap(), 6);
    let Some(Value::Struct(last)) = event.get::<Array>("all").unwrap().iter().last() else {
        panic!("{event:?}")
    };
    assert_eq!(last.get::<i32>("x").unwrap(), 3);
    let names: Vec<_> = event.get::<Array>("names").unwrap().iter().collect();
    assert!(matches!(&names[..], [Value::String(name), Value::Null] if name == "pooled"));
    assert_eq!(event.get::<i32>("kept.x").unwrap(), 1, "of two with one key, the first holds");
}

#[test]
fn an_event_may_lack_the_usual_fields() {
    let event = event("n:4", &[1]);
    assert!(event.thread().is_none() && event.stack_trace().is_none());
    assert_eq!(event.start_time(), event.end_time());
}

#[test]
fn an_error_of_get_says_what_is_there() {
    let event = event("size:3 path:2", &[0xac, 2, 0]);
    let errors = [
        event.get::<u8>("Size").unwrap_err(),
        event.get::<u8>("size").unwrap_err(),
        event.get::<String>("path").unwrap_err(),
    ];
    let expected = [
        (ErrorKind::NoSuchField, "E has no field `Size`; it has size, path"),
        (ErrorKind::WrongType, "field `size` of E holds long 300, which is no u8"),
        (ErrorKind::WrongType, "field `path` of E is null or N/A: read it as Option<String>"),
    ];
    for (error, expected) in errors.iter().zip(expected) {
        assert_eq!((error.kind(), &*error.to_string()), expected);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn utf16_fields_are_found_however_many_and_long(
        texts in prop::collection::vec("[a-z]{0,20}|[a-z]{0,12}[å🦀][a-z]{0,12}", 1..20),
    ) {
        let mut bytes = Payload::default();
        for text in &texts {
            bytes.raw(&[4]).varint(text.encode_utf16().count() as u64);
            text.encode_utf16().for_each(|unit| _ = bytes.varint(unit.into()));
        }
        let fields: Vec<_> = (0..texts.len()).map(|index| format!("f{index}:2")).collect();
        let event = event(&fields.join(" "), bytes.as_bytes());
        for (index, text) in texts.iter().enumerate() {
            prop_assert_eq!(&event.get::<String>(&format!("f{index}")).unwrap(), text);
        }
    }
}
