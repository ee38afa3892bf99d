//! What recordings take of the layer's types.

use std::time::Duration;
use std::{fmt, thread};

use jfr_testing::{dump, record, start, take_turn};
use tracing::{debug, error, info, info_span, trace, warn};

use crate::{named, text, with_layer};

#[test]
fn info_and_above_are_on_and_the_rest_can_be_enabled_while_running() {
    let all_levels = || {
        error!(target: "levels", "");
        warn!(target: "levels", "");
        info!(target: "levels", "");
        debug!(target: "levels", "");
        trace!(target: "levels", "");
    };
    let _turn = take_turn();
    let recording = start("");
    with_layer(|| {
        all_levels();
        recording.set("tracing.levels.*#enabled", "true").unwrap();
        all_levels();
        recording.set("tracing.*#enabled", "false").unwrap();
        all_levels();
    });
    let events = dump(&recording);
    let events = named(&events, "tracing.levels.");
    let levels: Vec<_> = events.iter().map(|event| text(event, "level").unwrap()).collect();
    assert_eq!(levels, ["ERROR", "WARN", "INFO", "ERROR", "WARN", "INFO", "DEBUG", "TRACE"]);
    assert!(events.iter().all(|event| event.stack_trace().is_none()));
}

#[test]
fn thresholds_and_throttles_hold_by_name() {
    let options =
        "tracing.by.slow#threshold=1ms,tracing.by.fast#threshold=1h,tracing.by.flood#throttle=5/h";
    let events = record(options, || {
        with_layer(|| {
            info_span!(target: "by", "slow").in_scope(|| thread::sleep(Duration::from_millis(5)));
            drop(info_span!(target: "by", "fast"));
            (0..1000).for_each(|number| info!(name: "flood", target: "by", number));
        });
    });
    let count = |name| named(&events, name).len();
    assert_eq!((count("tracing.by.slow"), count("tracing.by.fast")), (1, 0));
    assert!((1..=10).contains(&count("tracing.by.flood")));
}

#[test]
fn a_disabled_type_formats_nothing() {
    let count = std::cell::Cell::new(0);
    let costly = fmt::from_fn(|_| {
        count.set(count.get() + 1);
        Ok(())
    });
    record("tracing.*#enabled=false", || {
        with_layer(|| {
            info!(?costly);
            info_span!("unwanted", ?costly).record("costly", tracing::field::debug(&costly));
        });
    });
    assert_eq!(count.get(), 0);
}

#[test]
fn threads_that_reach_a_call_site_together_share_its_type() {
    let barrier = std::sync::Barrier::new(8);
    let reach = || {
        barrier.wait();
        info!(name: "once", target: "race", "");
    };
    let events = record("", || {
        thread::scope(|threads| (0..8).for_each(|_| _ = threads.spawn(|| with_layer(reach))));
    });
    let names: Vec<_> = named(&events, "tracing.race.").iter().map(|it| it.name()).collect();
    assert_eq!(names, ["tracing.race.once"; 8]);
}

#[test]
fn stacks_begin_in_the_users_code() {
    #[inline(never)]
    fn marked_code() {
        info!(target: "stacks", "here");
        let _span = info_span!(target: "stacks", "span").entered();
    }
    let events = record("tracing.stacks.*#stackTrace=true", || with_layer(marked_code));
    let events = named(&events, "tracing.stacks.");
    assert_eq!(events.len(), 2);
    for event in events {
        let frames = event.stack_trace().unwrap().frames();
        let frames: Vec<_> = frames.map(|it| format!("{} {}", it.class(), it.method())).collect();
        assert!(frames[0].contains("marked_code"), "{frames:#?}");
    }
}
