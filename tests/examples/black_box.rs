//! Verbose events in memory, written only on a fault.

use std::fs;

use jfr_testing::{example, read};

#[test]
fn without_a_fault_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    assert!(example("black_box", folder.path()).output().unwrap().status.success());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_fault_leaves_the_steps_that_led_to_it() {
    for fault in ["trigger", "panic"] {
        let folder = tempfile::tempdir().unwrap();
        example("black_box", folder.path()).arg(fault).output().unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{fault}");
        let events = read(&folder.path().join("black_box.jfr"));
        let numbers: Vec<u64> = events.iter().filter_map(|it| it.get("number").ok()).collect();
        assert!(numbers.len() > 40_000 && numbers.iter().copied().eq(numbers[0]..200_000));
    }
}
