//! The shapes of struct that can be events.

use jfr::Event;

use crate::{recorded, texts};

/// The names of the fields that not every event has.
fn own_fields<E: Event>() -> Vec<&'static str> {
    #[derive(Event)]
    struct Empty {}

    let fields = &E::event_type().fields()[Empty::event_type().fields().len()..];
    fields.iter().map(jfr::FieldDescriptor::name).collect()
}

#[test]
fn a_unit_struct_is_an_event() {
    #[derive(Event)]
    struct Tick;

    assert_eq!(recorded::<Tick>("", || Tick.commit()).len(), 1);
}

#[test]
fn fields_keep_their_written_names_unless_left_out() {
    #[derive(Event)]
    struct Named {
        r#type: u8,
        #[cfg(any())]
        absent: NoSuchType,
        #[jfr(skip)]
        _skipped: fn(),
        #[cfg_attr(test, name("took"))]
        duration: u8,
        größe: u8,
    }

    #[derive(Event)]
    #[allow(dead_code)]
    struct Tuple(u8, #[jfr(skip)] fn(), u8, #[name("last")] u8);

    assert_eq!(own_fields::<Named>(), ["type", "took", "größe"]);
    assert_eq!(own_fields::<Tuple>(), ["0", "2", "last"]);
    let named = Named { r#type: 1, _skipped: || {}, duration: 2, größe: 3 };
    let events = recorded::<Named>("", || named.commit());
    assert_eq!(["type", "took", "größe"].map(|name| events[0].get::<u8>(name).unwrap()), [1, 2, 3]);
}

#[test]
fn all_instantiations_of_a_generic_struct_are_one_type() {
    #[derive(Event)]
    struct Lookup<'a, K: ?Sized, const N: usize> {
        #[jfr(debug)]
        key: &'a K,
        digest: &'a mut [u8; N],
    }

    assert!(std::ptr::eq(Lookup::<str, 1>::event_type(), Lookup::<u8, 2>::event_type()));
    let events = recorded::<Lookup<'_, (), 0>>("", || {
        Lookup { key: "a", digest: &mut [1] }.commit();
        Lookup { key: &7, digest: &mut [2, 3] }.commit();
    });
    assert_eq!(texts(&events, "key"), ["\"a\"", "7"]);
    assert_eq!(texts(&events, "digest"), ["01", "0203"]);
}

#[test]
fn a_packed_struct_is_an_event() {
    #[derive(Event)]
    #[repr(C, packed)]
    struct Packed(u8, u64);

    let events = recorded::<Packed>("", || Packed(1, 2).commit());
    assert_eq!(events[0].get::<u64>("1").unwrap(), 2);
}
