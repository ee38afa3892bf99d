//! Profiles a piece of code, and gives its flows in a short form: `labels[end]*count(children)`.

use std::time::Duration;

use jfr::flow::{self, BlockStats, Capture, Snapshot, Times};
use jfr_testing::take_turn;

/// The figures of the result are consistent.
pub(crate) fn profile(run: impl FnOnce()) -> Snapshot {
    let _turn = take_turn();
    let capture = Capture::start();
    run();
    let snapshot = capture.finish();
    snapshot.flows().iter().for_each(|flow| assert_consistent(flow.times(), flow.blocks()));
    snapshot
}

pub(crate) fn outlined(run: impl FnOnce()) -> Vec<String> {
    outlines(&profile(run))
}

/// In the order of their numbers.
pub(crate) fn outlines(snapshot: &Snapshot) -> Vec<String> {
    let flows = snapshot.flows().iter();
    flows.map(|it| outline(it.labels(), it.end_labels(), it.times(), it.blocks())).collect()
}

fn outline(labels: &[String], ends: &[String], times: &Times, blocks: &[BlockStats]) -> String {
    let inner = |it: &BlockStats| outline(it.labels(), it.end_labels(), it.times(), it.blocks());
    format(&labels.join(" "), &ends.join(" "), times.count(), blocks.iter().map(inner).collect())
}

pub(crate) fn format(labels: &str, ends: &str, count: u64, children: Vec<String>) -> String {
    let ends = if ends.is_empty() { String::new() } else { format!("[{ends}]") };
    let count = if count == 1 { String::new() } else { format!("*{count}") };
    let children =
        if children.is_empty() { String::new() } else { format!("({})", children.join(", ")) };
    format!("{labels}{ends}{count}{children}")
}

fn assert_consistent(times: &Times, blocks: &[BlockStats]) {
    assert!([times.min(), times.p50(), times.p90(), times.p99(), times.max()].is_sorted());
    assert!([times.min(), times.mean(), times.max(), times.total()].is_sorted(), "{times:?}");
    assert!(times.count() > 0 && times.self_time() <= times.total(), "{times:?}");
    blocks.iter().for_each(|block| assert_consistent(block.times(), block.blocks()));
}

/// Where no blocks run at once, all time is a block's own or its children's, but for rounding.
pub(crate) fn assert_times_add_up(times: &Times, blocks: &[BlockStats]) {
    let inside: Duration = blocks.iter().map(|block| block.times().total()).sum();
    let samples: u64 = blocks.iter().map(|block| block.times().count()).sum();
    let rounding = Duration::from_nanos(samples + 2 * times.count());
    assert!((inside + times.self_time()).abs_diff(times.total()) <= rounding, "{times:?}");
    blocks.iter().for_each(|block| assert_times_add_up(block.times(), block.blocks()));
}

pub(crate) fn runs(snapshot: &Snapshot) -> u64 {
    snapshot.flows().iter().map(|flow| flow.times().count()).sum()
}

/// A flow with one block.
pub(crate) fn job(label: &str) {
    let _flow = flow::begin(label);
    step("step");
}

/// A block that ends at once.
#[track_caller]
pub(crate) fn step(label: &str) {
    drop(flow::block(label));
}
