//! The text is that of JDK 25.

use jfr_format::read::Reader;
use jfr_testing::workplace::{Workplace, jdk_tool, sample};

use crate::queries;

/// Compares what both print of `a.jfr`. It goes chunk by chunk, since the JDK wrongly carries the
/// clock and the constants of one chunk into the next.
#[track_caller]
fn assert_same_text(place: &Workplace, flags: &str) -> String {
    let mut text = String::new();
    for chunk in Reader::from_bytes(&place.read("a.jfr")).chunks() {
        place.write("chunk.jfr", chunk.unwrap().raw().bytes());
        text += &assert_same_chunk(place, flags);
    }
    text
}

/// The JDK prints the -1 that stands for a missing limit or count, where we print N/A.
fn with_missing_limits(text: &str) -> String {
    let mut has_minus_ones = false;
    let lines = text.split('\n').map(|line| {
        if line.ends_with(" {") && !line.starts_with(' ') {
            let types = ["jdk.Container", "jdk.CPUInformation", "jdk.JavaThreadStatistics"];
            has_minus_ones = types.iter().any(|name| line.starts_with(name));
        }
        match line.split_once(" = -") {
            Some((field, _)) if has_minus_ones => format!("{field} = N/A"),
            _ => line.to_owned(),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Compares what both print of `chunk.jfr`, but for missing limits and the control characters that we
/// escape.
#[track_caller]
fn assert_same_chunk(place: &Workplace, flags: &str) -> String {
    let line = format!("print{flags} chunk.jfr");
    let ours = place.rjfr(&line).succeeds();
    let theirs = place.jfr(25, &format!("-J-Dstdout.encoding=UTF-8 {line}")).succeeds();
    let plain = |text: &str| text.replace(r"\n", "\n").replace(r"\t", "\t").replace(r"\r", "\r");
    let (ours, theirs) = (plain(&ours), with_missing_limits(&plain(&theirs)));
    // The JDK gives events that end at the same time in no particular order.
    let [our_events, their_events] = [&ours, &theirs].map(|text| {
        let mut events: Vec<_> = text.split("\n}\n\n").collect();
        events.sort_unstable();
        events
    });
    let difference = our_events.iter().zip(&their_events).find(|(ours, theirs)| ours != theirs);
    if let Some((ours, theirs)) = difference {
        panic!("{line} gives\n{ours}\nand the JDK\n{theirs}");
    }
    assert_eq!(ours.len(), theirs.len(), "{line}");
    ours
}

#[test]
#[ignore = "needs JDK 25"]
fn on_our_recording() {
    let place = Workplace::new();
    place.write("a.jfr", queries());
    for flags in ["", " --exact --stack-depth 64", " --events Query --stack-depth 0"] {
        assert!(assert_same_text(&place, flags).contains("Context:"));
    }
}

#[test]
#[ignore = "needs JDK 25"]
fn on_edge_values_contexts_and_leaks() {
    let place = Workplace::new();
    place.write("Edges.java", include_str!("Edges.java"));
    // Small allocation buffers make the JVM sample many objects.
    let line = "-XX:+UseG1GC -XX:TLABSize=16k -XX:-ResizeTLAB Edges.java a.jfr";
    place.run(&jdk_tool(25, "java"), line).succeeds();
    assert_same_text(&place, " --exact");
    let text = assert_same_text(&place, "");
    for part in ["Context: Edges$Request.url", ", virtual)", "LEAK : java.lang.Class"] {
        assert!(text.contains(part), "{part}");
    }
}

#[test]
#[ignore = "needs JDK 25 and ../shared/recordings"]
fn on_the_samples() {
    let place = Workplace::new();
    for (name, flags) in [
        ("async-profiler-multichunk", ""),
        ("jdk8u372", ""),
        ("jdk11-windows", ""),
        ("jdk11-windows", " --exact"),
        ("jdk21-allocation", ""),
    ] {
        assert_same_text(place.write("a.jfr", sample(&format!("{name}.jfr"))), flags);
    }
}

#[test]
#[ignore = "needs JDK 25 and ../shared/recordings"]
fn on_the_larger_samples() {
    let place = Workplace::new();
    for name in [
        "datadog-jdk21-ddprof.jfr",
        "jdk9-weblogic.jfr",
        "jdk12-flush-metadata.jfr",
        "mixed-versions.jfr",
        "datadog-jdk11.jfr.lz4",
    ] {
        assert_same_text(place.write("a.jfr", sample(name)), " --stack-depth 2");
    }
}
