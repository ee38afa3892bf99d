//! Public recordings of other producers, against what JDK 25 makes of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jfr_format::read::Reader;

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
