//! Public recordings of other producers, against what JDK 25 makes of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jfr_format::read::Reader;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/recordings").join(name)
}

#[test]
#[ignore = "needs the sample recordings"]
fn every_count_matches_the_jdk() {
    let table = fs::read_to_string(sample("counts.tsv")).unwrap();
    let mut files: BTreeMap<&str, BTreeMap<String, u64>> = BTreeMap::new();
    for line in table.lines().skip(1) {
        let [file, name, count] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        if file.ends_with(".jfr") && name != "REFUSED" {
            files.entry(file).or_default().insert(name.to_owned(), count.parse().unwrap());
        }
    }
    assert_eq!(files.len(), 9);
    for (file, expected) in files {
        let mut counts = BTreeMap::new();
        for event in Reader::open(sample(file)).unwrap() {
            *counts.entry(event.unwrap().name().to_owned()).or_default() += 1;
        }
        assert_eq!(counts, expected, "{file}");
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    #[ignore = "needs the sample recordings"]
    fn damage_gives_at_most_one_error_and_gives_it_last(
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = fs::read(sample("jmc-writer.jfr")).unwrap();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        let items: Vec<_> = Reader::from_bytes(&bytes).collect();
        prop_assert!(items.iter().rev().skip(1).all(Result::is_ok));
        for event in items.iter().flatten() {
            prop_assert_eq!(event.fields().count(), event.event_type().fields().len());
            prop_assert!(event.end_time() >= event.start_time());
        }
    }
}
