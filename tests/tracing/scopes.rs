//! Which scope spans and events are in.

use std::collections::HashSet;

use jfr::{Event, Scope, flow};
use jfr_testing::record;
use tracing::{info, info_span, trace_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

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
fn all_under_a_span_that_a_filter_hides_from_the_layer_is_in_the_scope_around_it() {
    let sees_all = tracing_subscriber::fmt::layer().with_writer(std::io::sink);
    let ours = jfr::tracing::layer().with_filter(LevelFilter::INFO);
    let subscriber = tracing_subscriber::registry().with(sees_all).with(ours);
    let events = capture(|| {
        let _default = tracing::subscriber::set_default(subscriber);
        let request = info_span!("request");
        let outer = trace_span!(parent: &request, "outer");
        let hidden = trace_span!(parent: &outer, "inner");
        assert!(!hidden.is_disabled());
        info!(parent: &hidden, "named parent");
        drop(info_span!(parent: &hidden, "named parent"));
        hidden.in_scope(|| {
            info!("entered");
            drop(info_span!("entered"));
            info!(parent: None, "alone");
        });
    });
    let scopes: Vec<_> = events.iter().map(scope).collect();
    let request = scopes[5];
    assert_ne!(request, 0);
    assert_eq!(scopes, [request, request, request, request, 0, request]);
}

#[test]
fn flows_under_one_span_for_a_connection_have_a_scope_each() {
    let events = capture(|| {
        let _connection = info_span!("connection").entered();
        for _ in 0..100 {
            let _flow = flow::begin("command");
            info_span!("apply").in_scope(|| info!("inside"));
        }
    });
    let requests = events[..200].chunks(2);
    assert!(requests.clone().all(|pair| scope(&pair[0]) == scope(&pair[1])));
    assert_eq!(requests.map(|pair| scope(&pair[0])).collect::<HashSet<_>>().len(), 100);
}

#[test]
fn a_request_with_a_span_and_a_flow_has_one_scope_whichever_is_outside() {
    let events = capture(|| {
        info_span!("request").in_scope(|| {
            let _flow = flow::begin("inside");
            Step.commit();
        });
        let _flow = flow::begin("outside");
        Step.commit();
        drop(info_span!("request"));
    });
    let scopes: Vec<_> = events.iter().map(scope).collect();
    assert_eq!(scopes, [scopes[0], scopes[0], scopes[2], scopes[2]]);
    assert_ne!(scopes[0], scopes[2]);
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
