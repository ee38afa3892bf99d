//! A commit on a warm thread allocates nothing, whatever the types of its fields.

use crate::CALLS;

#[test]
fn no_field_type_allocates_on_a_warm_thread() {
    for specimen in jfr_specimens::all() {
        let name = specimen.event_type.name();
        let mut allocations = [0; 20];
        let events = jfr_testing::record("", || {
            for count in &mut allocations {
                let before = CALLS.get();
                (specimen.commit)();
                *count = CALLS.get() - before;
            }
        });
        assert_eq!(events.iter().filter(|event| event.name() == name).count(), 20);
        assert_eq!(allocations[1..], [0; 19], "{name}");
    }
}
