//! Records of the crate `log`, and what the recorder itself logs.

use std::sync::Mutex;

use jfr_testing::{isolated, start};
use tracing_log::LogTracer;

use crate::{capture, named, text};

#[test]
fn each_place_that_logs_gets_a_type_and_the_recorder_none() {
    isolated("", || {
        LogTracer::init().unwrap();
        let line = line!() + 2;
        let events = capture(|| {
            (0..2).for_each(|number| log::warn!(target: "old::db", "try {number}"));
            log::debug!(target: "old::db", "detail");
            log::warn!(target: "jfr", "as the recorder does");
            drop(start("no.Such#enabled=true"));
        });
        let events = named(&events, "tracing.");
        let row =
            |event| (jfr::read::Event::name(event).to_owned(), text(event, "message").unwrap());
        let name = |line| format!("tracing.old.db.line{line}");
        assert_eq!(
            events.iter().copied().map(row).collect::<Vec<_>>(),
            [(name(line), "try 0"), (name(line), "try 1"), (name(line + 1), "detail")]
        );
        assert_eq!(events[2].event_type().default_setting("enabled"), Some("false"));
    });
}

#[test]
fn past_two_thousand_places_records_share_a_type() {
    isolated("", || {
        LogTracer::init().unwrap();
        let events =
            capture(|| (0..2002).for_each(|n| log::info!(target: &format!("made{n}"), "hi")));
        assert_eq!(named(&events, "tracing.made").len(), 2000);
        let shared = named(&events, "tracing.log.info");
        let targets: Vec<_> = shared.iter().map(|it| text(it, "log_target").unwrap()).collect();
        assert_eq!(targets, ["made2000", "made2001"]);
    });
}

#[test]
fn a_setting_for_a_call_site_not_yet_reached_is_no_mistake() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    isolated("", || {
        log::set_logger(&WARNINGS).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        drop(start("tracing.*#enabled=true,tracing.app.load#threshold=1ms,tracng.*#enabled=true"));
        let warnings = WARNINGS.0.lock().unwrap();
        assert!(warnings.len() == 1 && warnings[0].contains("tracng.*"), "{warnings:?}");
    });
}
