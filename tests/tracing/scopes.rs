//! Which scope spans and events are in.

use jfr::{Event, Scope};
use tracing::{info, info_span};

use crate::support::record;
use crate::{capture, named, scope, with_layer};

#[derive(Event)]
#[name("own.Step")]
pub(crate) struct Step;

#[test]
fn each_root_span_opens_a_scope_for_all_inside_it() {
    let events = capture(|| {
        for _ in 0..2 {
            let _root = info_span!("root").entered();
            info_span!("child").in_scope(|| Step.commit());
            info!("inside");
        }
        Step.commit();
    });
    let scopes: Vec<_> = events.iter().map(scope).collect();
    let (first, second) = (scopes[0], scopes[4]);
    assert!(first != 0 && second != 0 && first != second);
    assert_eq!(scopes, [first, first, first, first, second, second, second, second, 0]);
}

#[test]
fn a_named_parent_counts_for_more_than_the_entered_span() {
    let events = capture(|| {
        let parent = info_span!("parent");
        info_span!("entered").in_scope(|| {
            info!(parent: &parent, "adopted");
            drop(info_span!(parent: &parent, "adopted"));
            info!(parent: None, "alone");
            drop(info_span!(parent: None, "alone"));
        });
    });
    let scopes: Vec<_> = events.iter().map(scope).collect();
    let [event, span, lone_event, lone_span, entered, parent] = scopes[..] else { panic!() };
    assert_eq!((event, span, lone_event), (parent, parent, 0));
    assert!(![0, entered, parent].contains(&lone_span) && entered != parent);
}

#[test]
fn a_span_joins_the_scope_that_it_is_created_in() {
    let events = capture(|| {
        Scope::new().run(|| {
            drop(info_span!("joins"));
            Step.commit();
        });
    });
    assert_eq!(scope(&events[0]), scope(&events[1]));
}

#[test]
fn a_span_carries_its_scope_to_another_thread() {
    let events = capture(|| {
        let span = info_span!("moves");
        std::thread::spawn(move || span.in_scope(|| Step.commit())).join().unwrap();
    });
    assert!(scope(&events[0]) != 0 && scope(&events[0]) == scope(&events[1]));
}

#[test]
fn spans_may_be_left_in_any_order() {
    with_layer(|| {
        let first = info_span!("first").entered();
        let second = info_span!(parent: None, "second").entered();
        let inner = Scope::current();
        drop(first);
        assert_eq!(Scope::current(), inner);
        drop(second);
        assert_eq!(Scope::current().id(), 0);

        let escaped = Scope::new().run(|| info_span!("escapes").entered());
        drop(escaped);
        assert_eq!(Scope::current().id(), 0);
    });
}

#[test]
fn a_root_span_whose_type_is_disabled_still_opens_a_scope() {
    let events = record("tracing.quiet.root#enabled=false", || {
        with_layer(|| {
            info_span!(target: "quiet", "root").in_scope(|| info!(target: "quiet", "in"))
        });
    });
    let [event] = named(&events, "tracing.quiet.")[..] else { panic!("{events:?}") };
    assert_ne!(scope(event), 0);
}
