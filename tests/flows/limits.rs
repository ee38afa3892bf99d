//! At a limit all is shown. Past it the counts stay right, and the snapshot names the site.

use std::mem::forget;
use std::pin::pin;
use std::thread;
use std::time::Duration;

use jfr::flow::{self, BlockStats, Capture, FlowExt, Snapshot};
use jfr_testing::take_turn;

use crate::outline::{assert_times_add_up, job, outlines, profile, runs, step};
use crate::waiting::{block_on, poll_once};

/// There is one overflow, at the line that ends with a comment of `mark`.
#[track_caller]
fn assert_blames(snapshot: &Snapshot, mark: &str, reason: &str, runs: u64) {
    let [overflow] = snapshot.overflows() else { panic!("{:?}", snapshot.overflows()) };
    let line = include_str!("limits.rs").lines().nth(overflow.location().line() as usize - 1);
    assert!(line.unwrap().ends_with(&format!("// {mark}")), "{overflow}");
    assert!(overflow.reason().contains(reason) && overflow.runs() == runs, "{overflow}");
    assert!(snapshot.to_string().contains(&format!("caused at {}", overflow.location())));
}

fn depth(blocks: &[BlockStats]) -> usize {
    blocks.iter().map(|block| 1 + depth(block.blocks())).max().unwrap_or(0)
}

#[test]
fn variants_past_50_are_counted_together_and_crowd_out_no_other_flow() {
    let run = |id: u32| {
        let _flow = flow::begin("f");
        step("innocent");
        step(&id.to_string()); // id
    };
    assert!(profile(|| (0..50).for_each(run)).overflows().is_empty());
    let snapshot = profile(|| _ = ((0..2000).chain(0..1).for_each(run), job("after variants")));
    assert_eq!((snapshot.flows().len(), runs(&snapshot)), (52, 2002));
    let rest = snapshot.flows().iter().find(|flow| flow.is_overflow()).unwrap();
    assert_eq!((rest.title(), rest.times().count()), ("f (overflow)", 1950));
    assert_blames(&snapshot, "id", "50 variants", 1950);
}

#[test]
fn flows_past_1000_are_counted_as_one_until_the_profiler_is_off() {
    let run = |id: u32| drop(flow::begin(id.to_string())); // path
    let snapshot = profile(|| (0..1003).for_each(run));
    assert_eq!((snapshot.flows().len(), runs(&snapshot)), (1001, 1003));
    assert!(snapshot.flows().iter().any(|flow| flow.title() == "(overflow)"));
    assert_blames(&snapshot, "path", "1000 flows", 3);
    assert!(profile(|| (5000..6000).for_each(run)).overflows().is_empty());
}

fn wide(label: u32, blocks: u32) {
    let _flow = flow::begin(label.to_string()); // wide flow
    (0..blocks).for_each(|id| step(&id.to_string())); // wide
}

#[test]
fn blocks_of_all_flows_end_at_20000() {
    let snapshot = profile(|| (0..21).for_each(|id| wide(id, if id < 20 { 999 } else { 0 })));
    assert_eq!((snapshot.flows().len(), runs(&snapshot)), (21, 21));
    assert_blames(&snapshot, "wide flow", "20000 blocks", 1);
}

#[test]
fn a_run_has_up_to_1024_blocks() {
    assert!(profile(|| wide(0, 1024)).overflows().is_empty());
    let snapshot = profile(|| wide(0, 1025));
    let flow = &snapshot.flows()[0];
    assert_eq!(flow.blocks().len(), 1024);
    assert_times_add_up(flow.times(), flow.blocks());
    assert_blames(&snapshot, "wide", "1024 blocks", 1);
}

#[test]
fn recursion_is_shown_to_a_depth_of_64() {
    fn recurse(levels: u32) {
        let _flow = flow::begin("r"); // recursion
        if levels > 0 { recurse(levels - 1) } else { flow::end_label("bottom") }
    }
    let snapshot = profile(|| recurse(64));
    assert!(snapshot.overflows().is_empty() && snapshot.to_string().contains("[bottom]"));
    let snapshot = profile(|| [65, 2000].into_iter().for_each(recurse));
    let [flow] = snapshot.flows() else { panic!("{snapshot}") };
    assert_eq!((depth(flow.blocks()), flow.times().count()), (64, 2));
    assert_times_add_up(flow.times(), flow.blocks());
    assert_blames(&snapshot, "recursion", "64 deep", 2);
}

#[test]
fn so_is_async_recursion() {
    async fn recurse(levels: u32) {
        if levels > 0 {
            Box::pin(recurse(levels - 1)).in_flow("r").await; // async recursion
        }
    }
    let snapshot = profile(|| block_on(recurse(150)));
    assert_eq!((runs(&snapshot), depth(snapshot.flows()[0].blocks())), (1, 64));
    assert_blames(&snapshot, "async recursion", "64 deep", 1);
}

#[test]
fn labels_are_cut_after_512_bytes() {
    let [fits, long] = [512, 1 << 20].map(|length| "x".repeat(length));
    let snapshot = profile(|| flow::begin(&fits).end_with(&long));
    assert_eq!(outlines(&snapshot), [format!("{fits}[{fits}…]")]);
}

#[test]
fn a_guard_that_outlasts_its_parent_ends_with_it() {
    let snapshot = profile(|| {
        let _flow = flow::begin("f");
        let outer = flow::block("outer");
        let inner = flow::block("inner"); // out of order
        drop(outer);
        let _next = flow::block("next");
        inner.end_with("too late");
        step("last");
    });
    assert_eq!(outlines(&snapshot), ["f(outer(inner), next(last))"]);
    assert_times_add_up(snapshot.flows()[0].times(), snapshot.flows()[0].blocks());
    assert_blames(&snapshot, "out of order", "still open", 1);
}

#[test]
fn leaked_blocks_end_with_their_flow() {
    let run = |leaks| {
        let _flow = flow::begin("f");
        (0..leaks).for_each(|_| forget(flow::block("leak"))); // leaked block
    };
    let snapshot = profile(|| [1, 1].into_iter().for_each(run));
    assert_eq!(outlines(&snapshot), ["f*2(leak*2)"]);
    assert_blames(&snapshot, "leaked block", "still open", 2);
    assert_blames(&profile(|| run(100_000)), "leaked block", "64 deep", 1);
}

fn serve(label: &str, leaks: bool) {
    let flow = flow::begin(label); // leaked flow
    if leaks {
        forget(flow);
    }
}

fn on_a_thread(work: fn()) -> Snapshot {
    profile(|| thread::spawn(work).join().unwrap())
}

#[test]
fn a_leaked_flow_is_given_up_when_it_begins_again() {
    let snapshot = on_a_thread(|| (0..10).for_each(|turn| serve("f", turn < 3)));
    assert_eq!(outlines(&snapshot), ["f*7"]);
    assert_blames(&snapshot, "leaked flow", "never dropped", 3);
}

#[test]
fn a_leaked_flow_is_given_up_when_its_thread_ends() {
    assert_blames(&on_a_thread(|| serve("f", true)), "leaked flow", "in `f`, a flow's guard", 1);
}

#[test]
fn flows_after_a_leaked_one_count_on_their_own_once_it_has_1024() {
    let _turn = take_turn();
    let work = || {
        let capture = Capture::start();
        serve("lost", true);
        (0..3000).for_each(|_| job("checkout"));
        capture.finish()
    };
    let snapshot = thread::spawn(work).join().unwrap();
    assert_eq!(outlines(&snapshot), ["checkout*1976(step*1976)"]);
    assert_blames(&snapshot, "leaked flow", "in `lost`, a run was still open", 1);
}

#[test]
fn flows_in_an_endless_future_count_on_their_own() {
    let connection = async {
        for _ in 0..3000 {
            async { step("step") }.in_flow("request").in_block("turn").await;
        }
        std::future::pending::<()>().await;
    };
    let mut connection = pin!(connection.in_flow("connection")); // endless future
    let snapshot = profile(|| assert!(!poll_once(connection.as_mut())));
    assert_eq!(outlines(&snapshot), ["request*1976(step*1976)"]);
    assert_blames(&snapshot, "endless future", "in `connection`", 1);
}

#[test]
fn a_run_with_too_many_flows_still_counts_when_it_ends() {
    let batch = |items| {
        let _flow = flow::begin("batch"); // batch
        (0..items).for_each(|_| job("item"));
        step("last");
    };
    let whole = "batch(item*1024(step*1024), last)";
    let snapshot = profile(|| batch(1024));
    assert_eq!(outlines(&snapshot), [whole]);
    assert!(snapshot.overflows().is_empty());
    let snapshot = profile(|| batch(1026));
    assert!(outlines(&snapshot).contains(&"item*2(step*2)".to_owned()), "{snapshot}");
    assert!(outlines(&snapshot).contains(&whole.to_owned()), "{snapshot}");
    assert_blames(&snapshot, "batch", "1024 inner flows", 1);
}

#[test]
fn each_snapshot_with_flows_of_an_endless_run_names_it_once() {
    let _turn = take_turn();
    let whole = Capture::start();
    flow::start_monitoring(Duration::from_secs(3600));
    let _connection = flow::begin("connection"); // endless loop
    (0..1030).for_each(|_| job("request"));
    // Another length ends the interval.
    flow::start_monitoring(Duration::from_secs(7200));
    let late = Capture::start();
    (0..5).for_each(|_| job("request"));
    let snapshots = [flow::stop_monitoring().unwrap(), late.finish(), whole.finish()];
    assert_eq!(snapshots.each_ref().map(runs), [5, 5, 11]);
    for snapshot in &snapshots {
        assert_blames(snapshot, "endless loop", "in `connection`", 1);
    }
}
