//! `rjfr configure`, with the recorder and real JVMs as the readers of its files.

use std::fs;

use jfr::Event;
use jfr_annotations::jfc::Jfc;
use jfr_format::read::Reader;
use jfr_testing::workplace::{Workplace, jdk_tool, record};

/// Run with --verbose --> <b> & "more" 🦀
#[derive(Event)]
#[name("demo.RestCall")]
#[label("REST \u{1b}[2J Call-")]
#[threshold("1 ms")]
struct RestCall;

#[derive(Event)]
#[name("demo.Cache")]
#[period("10 s")]
struct Cache;

fn place() -> Workplace {
    let place = Workplace::new();
    let recording = record(|| {
        RestCall.commit();
        Cache.commit();
    });
    place.write("app.jfr", recording);
    place
}

/// The settings in a file whose lines, as `Type#setting=value`, begin with `start`.
fn settings(place: &Workplace, name: &str, start: &str) -> Vec<String> {
    let entries = Jfc::parse(&place.read(name)).unwrap().entries.into_iter();
    let lines = entries.map(|entry| format!("{}#{}={}", entry.event, entry.name, entry.value));
    lines.filter(|line| line.starts_with(start)).collect()
}

#[test]
fn every_type_is_listed_with_its_defaults_and_a_comment() {
    let place = place();
    let said = place.rjfr("configure app.jfr").succeeds();
    assert_eq!(said, "Configuration written successfully to:\n~/custom.jfc\n");
    assert_eq!(
        settings(&place, "custom.jfc", "demo.RestCall#"),
        ["enabled=true", "threshold=1 ms", "stackTrace=true"].map(|s| format!("demo.RestCall#{s}"))
    );
    assert_eq!(settings(&place, "custom.jfc", "demo.Cache#period"), ["demo.Cache#period=10 s"]);
    let text = place.rjfr("configure - --output - < app.jfr").succeeds();
    assert_eq!(text.as_bytes(), place.read("custom.jfc"));
    let comment = "<!-- REST \\u{1b}[2J Call-\n       Run with - -verbose - -> <b> & \"more\" 🦀\n";
    assert!(text.contains(&format!("{comment}       Declared at {}", file!())), "{text}");
}

#[test]
fn edits_win_over_inputs_and_patterns_reach_the_types_that_have_the_setting() {
    let place = place();
    place.rjfr("configure +demo.Cache#period=1s +old.Type#enabled=TRUE --output a.jfc").succeeds();
    let edits = "demo.*#period=1.5s *Call#throttle=5/s demo.Cache#Enabled=true";
    let line = format!("configure app.jfr --input none,a.jfc --output a.jfc --verbose {edits}");
    let said = place.rjfr(&line).succeeds();
    let changes =
        "demo.Cache#enabled=true\ndemo.Cache#period=1500 ms\ndemo.RestCall#throttle=5/s\n";
    assert!(said.starts_with(&format!("{changes}Configuration")), "{said}");
    assert_eq!(settings(&place, "a.jfc", "demo.RestCall#e"), ["demo.RestCall#enabled=false"]);
    assert_eq!(settings(&place, "a.jfc", "old."), ["old.Type#enabled=true"]);
}

#[test]
fn the_error_profilers_settings_are_listed_and_can_be_edited() {
    let place = place();
    place.rjfr("configure app.jfr rust.Error#typeThrottle=5/s *#rate=1/m").succeeds();
    let all = settings(&place, "custom.jfc", "");
    for line in ["Error#throttle=300/s", "Error#typeThrottle=5/s", "ErrorHotspot#rate=1/m"] {
        assert!(all.contains(&format!("rust.{line}")), "{line}: {all:#?}");
    }
    assert_eq!(all.iter().filter(|line| line.contains("#rate=")).count(), 1, "{all:#?}");
}

#[test]
fn the_recorder_follows_the_file() {
    let place = place();
    place.rjfr("configure app.jfr demo.Cache#enabled=false demo.RestCall#threshold=0").succeeds();
    record(|| {
        let builder = jfr::Recording::builder().settings(place.path("custom.jfc"));
        let recording = builder.destination(place.path("new.jfr")).start().unwrap();
        RestCall.commit();
        Cache.commit();
        recording.stop().unwrap();
    });
    let events = Reader::open(place.path("new.jfr")).unwrap().map(Result::unwrap);
    let names = events.map(|event| event.event_type().name().to_owned());
    assert_eq!(
        names.filter(|name| name.starts_with("demo.")).collect::<Vec<_>>(),
        ["demo.RestCall"]
    );
}

#[test]
fn without_a_recording_a_pattern_stays_in_the_file() {
    let place = Workplace::new();
    place.rjfr("configure --input none +a.B#enabled=true a.*#threshold=0").succeeds();
    let wanted = ["*#enabled=false", "a.*#threshold=0 ns", "a.B#enabled=true"];
    assert_eq!(settings(&place, "custom.jfc", ""), wanted);
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let place = place();
    let bad = "<configuration version='2.0'>\n<event name='a'><setting name='enabled'/></event>";
    place.write("custom.jfc", "mine").write("bad.jfc", format!("{bad}</configuration>"));
    for (arguments, code, message) in [
        ("demo.RestCal#enabled=true", 2, "the nearest is `demo.RestCall`"),
        ("demo.RestCall#treshold=1s", 2, "\"treshold\" is not a valid setting"),
        ("jdk.DataLoss#treshold=1s", 2, "\"treshold\" is not a valid setting"),
        ("demo.RestCall#threshold=5", 2, "\"5\" is not a valid timespan"),
        ("demo.Rest*#period=1s", 2, "no type that matches has this setting"),
        ("rust.EventsLost#enabled=false", 2, "the type has no settings"),
        ("gc=high", 2, "no edit of the form Type#setting=value"),
        ("bad.jfc", 2, "put --input or --output before it"),
        ("--output app.jfr", 2, "must end with .jfc"),
        ("--output absent/a.jfc", 1, "cannot write in ~/absent"),
        ("--input bad.jfc", 1, "bad.jfc: line 2: in `a#enabled`"),
        ("--input app.jfr", 1, "app.jfr: line 1: it is not a .jfc file"),
        ("--input default.jfc,profile", 1, "only the program knows that set"),
        ("--input .", 1, "it is a folder"),
    ] {
        place.rjfr(&format!("configure app.jfr {arguments}")).fails(code, message);
    }
    assert_eq!(place.read("custom.jfc"), b"mine");
    assert_eq!(place.names(), ["app.jfr", "bad.jfc", "custom.jfc"]);
}

#[test]
fn the_file_has_the_permissions_of_any_other() {
    let place = place();
    place.write("plain", "").rjfr("configure app.jfr").succeeds();
    let permissions = |name| fs::metadata(place.path(name)).unwrap().permissions();
    assert_eq!(permissions("custom.jfc"), permissions("plain"));
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn a_jvm_records_what_our_file_says() {
    let place = place();
    let edits = "+jdk.JVMInformation#enabled=true +demo.*#throttle=5/s +*#stackTrace=false";
    place.rjfr(&format!("configure app.jfr --input none {edits}")).succeeds();
    for version in [17, 25] {
        let java = |settings: &str, file: &str| {
            let line =
                format!("-XX:StartFlightRecording:settings={settings},filename={file} -version");
            let outcome = place.run(&jdk_tool(version, "java"), &line);
            assert!(outcome.code == Some(0) && !outcome.stdout.contains("arning"), "{outcome:?}");
            let events = Reader::open(place.path(file)).unwrap().map(Result::unwrap);
            events.map(|event| event.event_type().name().to_owned()).collect::<Vec<_>>()
        };
        let names = java("custom.jfc", "jvm.jfr");
        assert!(names.iter().any(|name| name == "jdk.JVMInformation"), "{names:?}");
        assert!(!names.iter().any(|name| name == "jdk.OSInformation"));

        place.rjfr("configure jvm.jfr jdk.OSInfo*#enabled=true --output jvm.jfc").succeeds();
        place.rjfr("configure --input jvm.jfc --output jvm.jfc").succeeds();
        assert!(java("jvm.jfc", "again.jfr").iter().any(|name| name == "jdk.OSInformation"));
        assert!(place.jfr(version, "print app.jfr").succeeds().contains("demo.Cache"));
        place.jfr(version, "configure --input custom.jfc --output theirs.jfc").succeeds();
    }
}
