//! The slowest function overall is not the bottleneck of the slow flow.

use jfr_testing::{example, read};

#[test]
fn only_the_slow_flow_queries_and_the_intervals_have_every_request() {
    let folder = tempfile::tempdir().unwrap();
    let output = example("flows", folder.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.starts_with("3 flows") && printed.contains("cache [miss]"), "{printed}");

    let events = read(&folder.path().join("flows.jfr"));
    let text = |event: &jfr::read::Event, field| event.get::<String>(field).unwrap_or_default();
    for (title, runs) in [
        ("GET /browse render", 360),
        ("GET /checkout cache render", 30),
        ("GET /checkout cache query render", 10),
    ] {
        let intervals = events.iter().filter(|event| text(event, "source") == "interval");
        let own = intervals.filter(|event| text(event, "title") == title);
        assert_eq!(own.map(|event| event.get::<u64>("count").unwrap()).sum::<u64>(), runs);
    }
}
