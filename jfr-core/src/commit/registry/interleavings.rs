//! The first use of a type while a recording starts, in every interleaving.

use std::sync::Arc;

use jfr_annotations::{Declaration, TypeName};
use jfr_format::buffer::split_event;
use loom::thread::Builder;

use crate::commit::buffer;
use crate::commit::slot::TypeSlot;
use crate::stack::CallSite;

static DECLARATION: Declaration = Declaration {
    name: TypeName::Given("test.Late"),
    label: None,
    description: None,
    categories: &[],
    experimental: false,
    fields: &[],
    settings: &[("stackTrace", "false")],
    location: ("", 0, 0),
};

type ThreadBody = fn(&'static TypeSlot);

fn commit(slot: &'static TypeSlot) {
    let records = buffer::write_directly(|| {
        if slot.keeps_instant() {
            slot.commit(None, &CallSite::here(), &|_: &mut jfr_format::write::Encoder<'_>| {});
        }
    });
    // Whoever drains the event has seen all that this thread has.
    let mut known = Vec::new();
    super::catch_up(&mut known);
    if let Some((_, head, _)) = split_event(&records) {
        assert_eq!(known[head.type_id.event_index()].event_type.name(), "test.Late");
    }
}

fn only_ask(slot: &'static TypeSlot) {
    slot.is_enabled();
}

fn start_recording(_: &'static TypeSlot) {
    super::event_types();
    super::configure(vec![Arc::from([])]);
}

/// Runs each step after the one before it, and the parts of a step at once.
fn check(steps: [&'static [ThreadBody]; 2]) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(move || {
        // The checker orders a static's first use before all later ones, which would hide races.
        super::catch_up(&mut Vec::new());
        drop(super::REGISTRY.lock());
        assert_eq!(super::early::take().count(), 0);
        let slot = &*Box::leak(Box::new(TypeSlot::new(&DECLARATION)));
        for parts in steps {
            let spawn =
                |&part: &ThreadBody| Builder::new().stack_size(1 << 14).spawn(move || part(slot));
            let threads: Vec<_> = parts.iter().map(spawn).collect();
            threads.into_iter().for_each(|thread| thread.unwrap().join().unwrap());
        }
        let names =
            super::event_types().into_iter().filter(|it| it.name().starts_with("test.Late"));
        assert_eq!((names.count(), slot.is_recorded()), (1, true));
    });
}

#[test]
fn a_type_that_is_first_used_while_a_recording_starts_ends_up_enabled() {
    check([&[], &[commit, start_recording]]);
}

#[test]
fn a_type_that_two_threads_first_use_is_registered_once_and_known_before_its_event() {
    check([&[start_recording], &[commit, only_ask]]);
}
