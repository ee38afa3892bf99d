//! JSON and XML, byte for byte beside those of JDK 25.

use jfr_format::read::Reader;
use jfr_testing::workplace::{Workplace, jdk_tool, sample};

use crate::{events, shop};

/// Compares chunk by chunk, since the JDK reads a whole file by the clock of its first.
#[track_caller]
fn assert_same_as_jdk(place: &Workplace, flags: &str) {
    for chunk in Reader::from_bytes(&place.read("a.jfr")).chunks() {
        place.write("chunk.jfr", chunk.unwrap().raw().bytes());
        let line = format!("print {flags} chunk.jfr");
        let (ours, theirs) = (place.rjfr(&line).succeeds(), place.jfr(25, &line).succeeds());
        let difference =
            ours.split('\n').zip(theirs.split('\n')).enumerate().find(|(_, (a, b))| a != b);
        assert_eq!((difference, ours.len()), (None, theirs.len()), "{flags}");
    }
}

#[test]
#[ignore = "needs JDK 25"]
fn values_at_the_edges_are_spelled_as_by_the_jdk() {
    let place = Workplace::new();
    place.write("Values.java", include_str!("Values.java"));
    let java = jdk_tool(25, "java");
    place.run(&java, "-Duser.timezone=America/St_Johns Values.java a.jfr").succeeds();
    for flags in ["--json", "--xml", "--json --stack-depth 0", "--xml --stack-depth 64"] {
        assert_same_as_jdk(&place, flags);
    }
}

#[test]
#[ignore = "needs JDK 25"]
fn our_own_recording_has_the_values_that_the_jdk_shows() {
    let place = Workplace::new();
    place.write("a.jfr", shop());
    let ours = events(&place.rjfr("print --json a.jfr").succeeds());
    assert_eq!(ours, events(&place.jfr(25, "print --json a.jfr").succeeds()));
}

#[test]
#[ignore = "needs JDK 25 and ../shared"]
fn other_producers_recordings_are_printed_as_by_the_jdk() {
    for name in ["jdk8u372", "jdk11-windows", "jdk21-allocation", "async-profiler-multichunk"] {
        let place = Workplace::new();
        place.write("a.jfr", sample(&format!("{name}.jfr")));
        assert_same_as_jdk(&place, "--json --stack-depth 2");
        assert_same_as_jdk(&place, "--xml --stack-depth 1 --categories JVM,Java*");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn recordings_on_which_the_jdk_errs_are_printed_whole() {
    for (name, count) in [
        ("jdk9-weblogic.jfr", 5149),
        ("jmc-writer.jfr", 3),
        ("async-profiler-jdk17-mixed.jfr.gz", 1227),
        ("mixed-versions.jfr", 520),
    ] {
        assert_eq!(events(&crate::print("--json", &sample(name)).succeeds()).len(), count);
        roxmltree::Document::parse(&crate::print("--xml", &sample(name)).succeeds()).unwrap();
    }
}
