//! The layer in a child of `fork`.

#![allow(unsafe_code, reason = "only libc can fork")]

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use jfr::dynamic::Type;
use jfr_testing::child::in_child;
use jfr_testing::isolated;

use crate::with_layer;

/// Keeps the thread that warns of a clash of names in the middle of adding its call site.
struct SlowLogger(Barrier);

impl log::Log for SlowLogger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        if record.args().to_string().contains("tracing.fork.clash") {
            self.0.wait();
            thread::sleep(Duration::from_millis(300));
        }
    }

    fn flush(&self) {}
}

#[test]
fn a_child_can_reach_new_call_sites_though_another_thread_was_adding_one() {
    static LOGGER: SlowLogger = SlowLogger(Barrier::new(2));
    isolated("", || {
        Type::builder("tracing.fork.clash").define().unwrap();
        log::set_logger(&LOGGER).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        with_layer(|| {
            thread::spawn(|| {
                with_layer(|| {
                    tracing::info!(name: "clash", target: "fork", "");
                    // A thread that ends takes locks of other crates.
                    LOGGER.0.wait();
                });
            });
            LOGGER.0.wait();
            in_child(|| {
                tracing::info!(name: "late", target: "fork", "");
                assert!(jfr::event_types().any(|each| each.name() == "tracing.fork.late"));
            });
            LOGGER.0.wait();
        });
    });
}
