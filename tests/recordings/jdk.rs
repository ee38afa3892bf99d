//! The JDKs read every kind of dump as we do.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use jfr::read::Reader;
use jfr_testing::jdk::Jdk;

use crate::context::dumps;
use crate::specimens::alone;

fn counts_in(summary: &str) -> BTreeMap<String, usize> {
    let count = |line: &str| {
        let [name, count, _size] = Vec::from_iter(line.split_whitespace()).try_into().ok()?;
        let is_event =
            !["Duration:", "jdk.Metadata", "jdk.Checkpoint", "jdk.CheckPoint"].contains(&name);
        Some((name.to_owned(), count.parse().ok().filter(|&count| count > 0 && is_event)?))
    };
    summary.lines().filter_map(count).collect()
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdks_agree_on_the_events_of_every_kind_of_dump() {
    alone(|| {
        let (file, jdks) = (Path::new("dump.jfr"), Jdk::both());
        for (kind, bytes) in dumps() {
            fs::write(file, &bytes).unwrap();
            let mut counts = BTreeMap::new();
            for event in Reader::from_bytes(&bytes) {
                *counts.entry(event.unwrap().name().to_owned()).or_insert(0) += 1;
            }
            for jdk in &jdks {
                assert_eq!(counts_in(&jdk.jfr("summary", file)), counts, "{kind} {}", jdk.version);
                let printed = jdk.jfr("print --stack-depth 64", file);
                for part in ["test.Item {", "specimens.commit("] {
                    assert!(printed.matches(part).count() >= counts["test.Item"], "{kind} {part}");
                }
            }
            let recordings = jdks[1].jfr("view --width 200 active-recordings", file);
            let name = if matches!(kind, "memory" | "all") { "ring" } else { "plain" };
            assert!(recordings.contains(name), "{kind}: {recordings}");
            let settings = jdks[1].jfr("view --width 200 active-settings", file);
            assert!(settings.contains("beginChunk"), "{kind}: {settings}");
        }
    });
}
