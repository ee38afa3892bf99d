//! The JDKs read types that came while the recording ran.

use std::path::Path;

use jfr_testing::jdk::Jdk;
use jfr_testing::{isolated, start};

use crate::dynamic::{VALUES, of_all_kinds};
use crate::with_layer;

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdks_print_spans_events_and_wrong_values() {
    isolated("", || {
        let recording = start("filename=late.jfr");
        recording.dump("before.jfr").unwrap();
        let mixed = of_all_kinds("late.Mixed");
        VALUES.iter().for_each(|&value| mixed.commit(&[value; 5]));
        with_layer(|| {
            let span = tracing::info_span!(target: "9 läden::class", "new", http.method = "GET", duration = 5, "größe" = 1.5);
            span.record("duration", "long")
                .in_scope(|| tracing::warn!(target: "", on = true, "paid"));
        });
        recording.stop().unwrap();
        let file = Path::new("late.jfr");
        for jdk in Jdk::both() {
            let printed = jdk.jfr("print --events tracing.*,late.*", file);
            for part in [
                "tracing._9_lu00e4den.class_.new_ {",
                "http_method = \"GET\"",
                "duration_ = N/A",
                "größe = 1.5",
                "mismatched = \"duration=long\"",
                "busy = ",
                "message = \"paid\"",
                "text = \"seven\"",
                "integer = -7",
            ] {
                assert!(printed.contains(part), "{}: no {part} in {printed}", jdk.version);
            }
            assert_eq!(printed.matches("late.Mixed {").count(), VALUES.len());
            assert!(jdk.jfr("metadata", file).contains("@Label(\"http.method\")"));
            assert!(jdk.events(file).len() > VALUES.len() + 2);
        }
    });
}
