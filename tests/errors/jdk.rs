//! The JDKs read the profiler's events.

use std::path::Path;

use jfr_testing::jdk::Jdk;
use jfr_testing::{isolated, start};

use crate::specimens::fail;

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdks_print_all_four_types() {
    isolated("", || {
        let recording = start("filename=errors.jfr,rust.ErrorStatistics#period=1h");
        fail("the disk is full", 54_321);
        std::panic::catch_unwind(|| panic!("on purpose")).unwrap_err();
        recording.stop().unwrap();
        let location = format!("location = \"{}:", file!());
        for jdk in Jdk::both() {
            for (name, parts) in [
                (
                    "Error",
                    &[
                        "message = \"the disk is full\"",
                        "weight = 1",
                        "errors::jdk::the_jdks_print",
                    ][..],
                ),
                ("ErrorStatistics", &["type = \"str\"", "count = 54321"]),
                ("ErrorHotspot", &["type = \"str\"", " Hz"]),
                ("Panic", &["message = \"on purpose\"", "errors::jdk::the_jdks_print"]),
            ] {
                let printed =
                    jdk.jfr(&format!("print --events rust.{name}"), Path::new("errors.jfr"));
                for part in parts.iter().chain([&&*location]) {
                    assert!(printed.contains(part), "{}: no {part} in {printed}", jdk.version);
                }
            }
        }
    });
}
