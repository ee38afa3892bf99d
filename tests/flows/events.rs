//! Snapshots and slow runs in recordings.

use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use jfr::flow::{self, Capture};
use jfr::read::Event;
use jfr::{Event as _, Scope};
use jfr_testing::jdk::Jdk;
use jfr_testing::{isolated, read, record, start};

use crate::outline::{job, step};

/// The values of a field in the events of a type.
fn texts(events: &[Event], name: &str, field: &str) -> Vec<String> {
    events.iter().filter(|it| it.name() == name).map(|it| it.get(field).unwrap()).collect()
}

fn numbers(events: &[Event], name: &str, field: &str) -> Vec<u64> {
    events.iter().filter(|it| it.name() == name).map(|it| it.get(field).unwrap()).collect()
}

/// Returns its scope.
fn slow_cart() -> u64 {
    let _flow = flow::begin(["GET", "/cart\n"]);
    let query = flow::block("query");
    (0..3).for_each(|_| step("row"));
    thread::sleep(Duration::from_millis(20));
    query.end_with("failure");
    step("render");
    Scope::current().id()
}

#[test]
fn a_stop_writes_the_last_interval_with_its_tree() {
    let events = record("flows=1h", || (0..2).for_each(|_| _ = slow_cart()));
    assert_eq!(texts(&events, "rust.FlowStatistics", "title"), ["GET /cart\n query row render"]);
    assert_eq!(numbers(&events, "rust.FlowStatistics", "count"), [2]);
    let blocks = "rust.FlowBlockStatistics";
    assert_eq!(texts(&events, blocks, "labels"), ["query", "row", "render"]);
    assert_eq!(texts(&events, blocks, "endLabels"), ["failure", "", ""]);
    let columns = ["block", "parent", "count"].map(|field| numbers(&events, blocks, field));
    assert_eq!(columns, [[1, 2, 3], [0, 1, 0], [2, 6, 2]]);
    for field in ["snapshot", "flow"] {
        assert_eq!(
            numbers(&events, blocks, field),
            numbers(&events, "rust.FlowStatistics", field).repeat(3)
        );
    }
}

#[test]
fn a_finished_capture_is_written_and_a_dropped_one_is_not() {
    let events = record("", || {
        let capture = Capture::start();
        job("dropped");
        drop(capture);
        let capture = Capture::start();
        drop((flow::begin("finished"), flow::block("out of order")));
        _ = capture.finish();
    });
    assert_eq!(texts(&events, "rust.FlowStatistics", "labels"), ["finished"]);
    assert_eq!(texts(&events, "rust.FlowStatistics", "source"), ["capture"]);
    assert_eq!(numbers(&events, "rust.FlowOverflow", "runs"), [1]);
}

#[test]
fn a_run_above_the_threshold_is_an_event_with_its_blocks_and_its_scope() {
    let mut scope = 0;
    let events = record("flows=on,rust.SlowFlow#threshold=10ms", || scope = slow_cart());
    assert_eq!(numbers(&events, "rust.SlowFlow", "scopeId"), [scope]);
    let text = &texts(&events, "rust.SlowFlow", "blocks")[0];
    let names: Vec<_> = text.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(names[1..], ["  query [failure]", "    row", "  render"]);
    assert!(text.contains(" in 3 runs"), "{text}");
    let events = record("flows=on,rust.SlowFlow#threshold=1h", || _ = slow_cart());
    assert!(events.iter().all(|event| event.name() != "rust.SlowFlow"));
}

#[test]
fn a_test_gets_its_own_events_in_their_scope_whether_or_not_others_profile() {
    #[derive(jfr::Event)]
    #[name("test.Inside")]
    struct Inside;

    let test = || {
        let events = jfr::test::capture(|| {
            let _flow = flow::begin("f");
            let handle = flow::current();
            thread::spawn(move || handle.run(|| Inside.commit())).join().unwrap();
            slow_cart();
        });
        assert_eq!(events.len(), 1, "{events:?}");
        assert_ne!(numbers(&events, "test.Inside", "scopeId"), [0]);
    };
    for (options, slow) in [("flows=off", 0), ("flows=on,rust.SlowFlow#threshold=10ms", 1)] {
        assert_eq!(texts(&record(options, test), "rust.SlowFlow", "title").len(), slow);
    }
}

#[test]
fn jfr_start_switches_it_on_and_an_exit_writes_the_last_interval() {
    const MARK: &str = "JFR_TEST_EXITS";
    if env::var_os(MARK).is_some() {
        jfr::init().unwrap();
        thread::spawn(|| job("f")).join().unwrap();
        (0..9).for_each(|_| job("f"));
        process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .current_dir(&folder)
        .envs([(MARK, "1"), ("JFR_START", "flows=1h,filename=exit.jfr")])
        .env("JFR_REPOSITORY", folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let events = read(&folder.path().join("exit.jfr"));
    assert_eq!(numbers(&events, "rust.FlowStatistics", "count"), [10]);
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdks_print_all_four_types() {
    isolated("", || {
        let recording = start("filename=flows.jfr,flows=1h,rust.SlowFlow#threshold=10ms");
        slow_cart();
        drop((flow::begin("f"), flow::block("out of order")));
        recording.stop().unwrap();
        for jdk in Jdk::both() {
            for (name, parts) in [
                ("FlowStatistics", ["query row render\"", " Hz"]),
                ("FlowBlockStatistics", ["endLabels = \"failure\"", "count = 3"]),
                ("FlowOverflow", ["runs = 1", file!()]),
                ("SlowFlow", ["query [failure]: ", "duration = "]),
            ] {
                let printed =
                    jdk.jfr(&format!("print --events rust.{name}"), Path::new("flows.jfr"));
                for part in parts {
                    assert!(printed.contains(part), "{}: no {part} in {printed}", jdk.version);
                }
            }
        }
    });
}
