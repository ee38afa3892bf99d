//! The command `JFR.flows`.

use crate::target::{Target, assert_has};

#[test]
fn monitoring_is_switched_and_its_snapshot_shown() {
    let mut target = Target::start(&[]);
    assert_has(&target.refused("JFR.flows"), "Flow monitoring is off. Use monitor=10s");
    assert_has(&target.done("JFR.flows Monitor=ON stacks=false"), "demand. Stacks are not used.");
    target.order("flows 7");
    let snapshot = target.done("JFR.flows");
    assert_has(&snapshot, "Flow 1: job load");
    assert_has(&snapshot, "count 7,");
    assert_has(&target.done("JFR.flows monitor=1h"), "with a snapshot every 1");
    target.order("flows 2");
    let last = target.done("JFR.flows monitor=off");
    assert_has(&last, "Flow monitoring is off.");
    assert_has(&last, "count 2,");
}

#[test]
fn a_capture_or_a_wrong_option_leaves_monitoring_off() {
    let target = Target::start(&[]);
    assert_has(&target.done("JFR.flows duration=10ms"), "0 flows in the ");
    assert_has(&target.refused("JFR.flows monitor=on duration=2m"), "at most 60 s");
    assert_has(&target.refused("JFR.flows monitr=on"), "\"monitr\"");
    assert_has(&target.refused("JFR.flows"), "is off");
}
