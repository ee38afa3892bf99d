//! The JDKs read what has come through faults.

use std::fs;

use jfr_testing::jdk::Jdk;
use serde_json::Value;

use crate::shim;
use crate::specimens::{alone, bytes_of, chunks, commit, drain, start_items, wait_for_chunk_after};

#[test]
#[ignore = "needs JDK 17 and 25"]
fn both_jdks_read_a_dump_after_a_deleted_chunk_a_full_disk_and_a_step_back() {
    alone(|| {
        let recording = start_items("");
        commit(0..10);
        bytes_of(&recording);
        fs::remove_file(&chunks()[0]).unwrap();
        commit(10..20);
        drain(&recording);
        shim::fill_disk();
        for first in [20, 30] {
            commit(first..first + 10);
            bytes_of(&recording);
        }
        shim::free_disk();
        bytes_of(&recording);
        let old = chunks();
        shim::step_wall_clock(-86_400);
        wait_for_chunk_after(&old);
        commit(40..50);
        fs::write("out.jfr", bytes_of(&recording)).unwrap();
        for jdk in Jdk::both() {
            let options = "print --json --events test.Item,rust.EventsLost";
            let all: Value = serde_json::from_str(&jdk.jfr(options, "out.jfr".as_ref())).unwrap();
            let events = all["recording"]["events"].as_array().unwrap();
            let values = |field| events.iter().filter_map(move |it| it["values"][field].as_u64());
            let mut numbers = Vec::from_iter(values("number"));
            numbers.sort_unstable();
            assert_eq!(numbers, Vec::from_iter((10..20).chain(40..50)), "JDK {}", jdk.version);
            assert_eq!(values("count").sum::<u64>(), 30, "JDK {}", jdk.version);
        }
    });
}
