//! Which call sites the layer asks for, as recordings come and go.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

use jfr_testing::{dump, isolated, start};
use tracing::subscriber::{Interest, set_global_default, with_default};
use tracing::{Level, Metadata, Subscriber, debug, debug_span, enabled, info};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, registry};

use crate::named;

fn install() {
    set_global_default(registry().with(jfr::tracing::layer())).unwrap();
}

/// Reaches the `DEBUG` event `tracing.shop.detail`, and says whether its argument was evaluated.
fn asks_for_detail() -> bool {
    let mut is_evaluated = false;
    debug!(name: "detail", target: "shop", before = std::mem::replace(&mut is_evaluated, true));
    is_evaluated
}

fn asks_for_news() -> bool {
    let mut is_evaluated = false;
    info!(name: "news", target: "shop", before = std::mem::replace(&mut is_evaluated, true));
    is_evaluated
}

fn wait_for_level(level: LevelFilter) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while LevelFilter::current() != level {
        assert!(Instant::now() < deadline, "the level never became {level}");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn debug_is_asked_for_exactly_while_something_wants_it() {
    isolated("", || {
        install();
        let assert_idle = || {
            assert_eq!(LevelFilter::current(), LevelFilter::INFO);
            assert!(asks_for_news() && !asks_for_detail());
        };
        assert_idle();

        let recording = start("tracing.shop.detail#enabled=true");
        assert!(asks_for_detail() && debug_span!(target: "shop", "other").is_disabled());
        assert!(enabled!(target: "shop", Level::DEBUG) && !enabled!(Level::DEBUG));
        assert_eq!(named(&dump(&recording), "tracing.shop.detail").len(), 1);
        recording.set("tracing.shop.d*#enabled", "false").unwrap();
        assert_idle();
        recording.change("settings=all").unwrap();
        assert!(asks_for_detail());
        recording.stop().unwrap();
        assert_idle();

        drop(start("tracing.*#enabled=true"));
        assert_idle();
        assert_eq!(jfr::test::capture(|| assert!(asks_for_detail())).len(), 1);
        assert_idle();

        let (sender, received) = channel();
        let subscription = jfr::Subscription::builder()
            .subscribe("tracing.shop.*")
            .start(move |it| _ = sender.send(it));
        assert!(asks_for_detail());
        drop(subscription.unwrap());
        assert_eq!(received.try_iter().count(), 1);
        assert_idle();
    });
}

#[test]
fn an_info_event_that_all_recordings_disable_is_skipped_but_the_level_stays() {
    isolated("", || {
        install();
        let _quiet = start("tracing.*#enabled=false");
        assert!(!asks_for_news());
        assert_eq!(LevelFilter::current(), LevelFilter::INFO);
        let _default = start("");
        assert!(asks_for_news());
    });
}

#[test]
fn a_setting_reaches_a_debug_span_by_its_numbered_name() {
    isolated("", || {
        install();
        let recording = start("tracing.shop.twin_3#enabled=true");
        drop(debug_span!(target: "shop", "twin"));
        drop(debug_span!(target: "shop", "twin"));
        drop(debug_span!(target: "shop", "twin"));
        assert_eq!(named(&dump(&recording), "tracing.shop.twin").len(), 1);
    });
}

#[test]
fn a_scoped_subscriber_follows_a_recording_that_another_thread_starts() {
    isolated("", || {
        with_default(registry().with(jfr::tracing::layer()), || {
            assert!(asks_for_news() && !asks_for_detail());
            let _recording = thread::spawn(|| start("settings=all")).join().unwrap();
            assert!(asks_for_news() && asks_for_detail());
        });
    });
}

#[test]
fn a_layer_may_start_a_recording_from_inside_an_event() {
    struct Starter;
    impl<S: Subscriber> Layer<S> for Starter {
        fn on_event(&self, _: &tracing::Event<'_>, _: tracing_subscriber::layer::Context<'_, S>) {
            start("tracing.*#enabled=true").detach();
        }
    }
    isolated("", || {
        let starter = Starter.with_filter(LevelFilter::ERROR);
        with_default(registry().with(starter).with(jfr::tracing::layer()), || {
            tracing::error!("trouble");
            wait_for_level(LevelFilter::TRACE);
            assert!(asks_for_detail());
        });
    });
}

#[test]
fn a_delay_and_a_duration_are_followed_on_the_thread_for_user_code() {
    static THREADS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    struct Witness;
    impl<S: Subscriber> Layer<S> for Witness {
        fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
            THREADS.lock().unwrap().push(thread::current().name().unwrap().to_owned());
            Interest::always()
        }
    }
    isolated("", || {
        let witness = Witness.with_filter(LevelFilter::INFO);
        set_global_default(registry().with(witness).with(jfr::tracing::layer())).unwrap();
        assert!(asks_for_news());
        let delayed = start("delay=200ms,tracing.*#enabled=true");
        wait_for_level(LevelFilter::TRACE);
        drop(delayed);
        let _brief = start("duration=200ms,tracing.*#enabled=true");
        wait_for_level(LevelFilter::INFO);
        let mut threads = THREADS.lock().unwrap().clone();
        threads.retain(|name| Some(name.as_str()) != thread::current().name());
        assert!(threads.iter().all(|name| name == "jfr-hooks"), "{threads:?}");
    });
}
