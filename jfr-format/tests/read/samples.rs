//! Public recordings of other producers, against what JDK 25 makes of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use jfr_format::read::{Event, Reader};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/recordings").join(name)
}

#[test]
#[ignore = "needs the sample recordings, and the feature `decompress`"]
fn every_count_matches_the_jdk() {
    let table = fs::read_to_string(sample("counts.tsv")).unwrap();
    let mut files: BTreeMap<&str, BTreeMap<String, u64>> = BTreeMap::new();
    let mut refused = 0;
    for line in table.lines().skip(1) {
        let [file, name, count] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        if name == "REFUSED" {
            let error = Reader::open(sample(file)).unwrap().next().unwrap().unwrap_err();
            assert!(error.to_string().contains("format 0.9, that of Oracle JDK"), "{error}");
            refused += 1;
        } else {
            files.entry(file).or_default().insert(name.to_owned(), count.parse().unwrap());
        }
    }
    assert_eq!((files.len(), refused), (11, 1));
    for (file, expected) in files {
        let mut counts = BTreeMap::new();
        for event in Reader::open(sample(file)).unwrap() {
            *counts.entry(event.unwrap().name().to_owned()).or_default() += 1;
        }
        assert_eq!(counts, expected, "{file}");
    }
}

/// The line that `Dump.java` prints for an event.
fn line(event: &Event) -> String {
    let start = event.start_time().duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let mut line = format!("{} {} {}", event.name(), start.as_nanos(), event.duration().as_nanos());
    if let Some(thread) = event.thread() {
        let [id, os_id] = [thread.id(), thread.os_id()].map(Option::unwrap_or_default);
        line += &format!(" thread={}/{id}/{os_id}", thread.name().unwrap_or_default());
    }
    for field in event.event_type().fields() {
        let name = field.name();
        let value = match field.type_name() {
            _ if field.is_array() || matches!(name, "startTime" | "duration") => continue,
            "boolean" => event.get::<bool>(name).unwrap().to_string(),
            "long" | "int" => (event.get::<i128>(name).unwrap() as i64).to_string(),
            "float" | "double" => ((event.get::<f64>(name).unwrap() * 1e6) as i64).to_string(),
            _ => match event.get::<String>(name) {
                Ok(text) => text,
                Err(_) => continue,
            },
        };
        line += &format!(" {name}={value}");
    }
    for frame in event.stack_trace().iter().flat_map(|trace| trace.frames()) {
        let (class, number) = (frame.class().replace('/', "."), frame.line().unwrap_or(0));
        line += &format!(" {class}.{}:{number}:{}", frame.method(), frame.kind());
    }
    line.replace(['\n', '\r'], " ")
}

/// These files have one chunk each: the JDK would use its clock for any later ones too.
#[test]
#[ignore = "needs JDK 25 and the sample recordings"]
fn times_threads_values_and_frames_match_the_jdk() {
    let home = std::env::var_os("JDK25_HOME").expect("JDK25_HOME says where JDK 25 is");
    for file in ["jdk8u372.jfr", "jdk11-windows.jfr", "jdk21-allocation.jfr"] {
        let mut java = Command::new(Path::new(&home).join("bin/java"));
        java.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/read/Dump.java")).arg(sample(file));
        let output = java.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let expected = String::from_utf8(output.stdout).unwrap();

        let events = Reader::open(sample(file)).unwrap();
        let lines: Vec<_> = events.map(|event| line(&event.unwrap())).collect();
        assert_eq!(lines.len(), expected.lines().count(), "{file}");
        for (line, expected) in lines.iter().zip(expected.lines()) {
            assert_eq!(line, expected, "{file}");
        }
    }
}
