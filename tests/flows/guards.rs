//! How guards end, and on which threads.

use std::panic::catch_unwind;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use jfr::flow::{self, Capture};
use jfr_testing::take_turn;

use crate::outline::{assert_times_add_up, job, outlined, outlines, profile, runs, step};

#[test]
fn an_early_return_ends_the_guards() {
    let parse = |text: &str| {
        let _flow = flow::begin("f");
        let _block = flow::block("parse");
        text.parse::<u8>().ok()?;
        step("store");
        Some(())
    };
    assert_eq!(outlined(|| _ = ["x", "1"].map(parse)), ["f(parse)", "f(parse(store))"]);
}

#[test]
fn a_panic_labels_what_it_unwinds_and_nothing_else() {
    struct Cleanup;

    impl Drop for Cleanup {
        fn drop(&mut self) {
            step("cleanup");
        }
    }
    let fail = || {
        let _inner = flow::begin("inner");
        step("done");
        let _cleanup = Cleanup;
        panic!("on purpose");
    };
    let flows = outlined(|| {
        catch_unwind(fail).unwrap_err();
        let _flow = flow::begin("outer");
        catch_unwind(fail).unwrap_err();
    });
    assert_eq!(flows, ["inner[panic](done, cleanup)", "outer(inner[panic](done, cleanup))"]);
}

#[test]
fn times_are_those_of_the_clock() {
    let (nap, mut whole) = (Duration::from_millis(10), Duration::ZERO);
    let snapshot = profile(|| {
        let start = Instant::now();
        let flow = flow::begin("f");
        thread::sleep(nap);
        for naps in [1, 3] {
            let _block = flow::block("b");
            thread::sleep(nap * naps);
        }
        drop(flow);
        whole = start.elapsed();
    });
    let (flow, least) = (&snapshot.flows()[0], nap.mul_f64(0.9));
    let block = flow.blocks()[0].times();
    assert!(block.min() >= least && block.max() >= least * 3, "{snapshot}");
    assert!(flow.times().self_time() >= least && flow.times().total() <= whole.mul_f64(1.1));
    assert_times_add_up(flow.times(), flow.blocks());
    assert!((flow.throughput() * snapshot.duration().as_secs_f64() - 1.0).abs() < 1e-6);
}

#[test]
fn only_runs_that_begin_and_end_in_a_capture_count() {
    let _turn = take_turn();
    let early = flow::begin("early");
    let capture = Capture::start();
    step("of early");
    drop(early);
    job("whole");
    let late = flow::begin("late");
    assert_eq!(outlines(&capture.finish()), ["whole(step)"]);
    let capture = Capture::start();
    drop(late);
    assert_eq!(runs(&capture.finish()), 0);
}

#[test]
fn captures_that_overlap_each_have_their_own_runs() {
    let _turn = take_turn();
    let first = Capture::start();
    job("overlap");
    let across = flow::begin("across");
    let (second, dropped) = (Capture::start(), Capture::start());
    drop((across, dropped));
    (0..2).for_each(|_| job("overlap"));
    assert_eq!(outlines(&first.finish()), ["overlap*3(step*3)", "across"]);
    (0..4).for_each(|_| job("overlap"));
    assert_eq!(outlines(&second.finish()), ["overlap*6(step*6)"]);
}

#[test]
fn the_runs_of_threads_that_have_ended_and_that_idle_all_count() {
    let _turn = take_turn();
    let (capture, barrier) = (Capture::start(), Barrier::new(2));
    let work = || (0..1001).for_each(|_| job("f"));
    let snapshot = thread::scope(|scope| {
        scope.spawn(|| (work(), barrier.wait(), barrier.wait()));
        [(); 8].map(|()| thread::spawn(work)).into_iter().for_each(|it| it.join().unwrap());
        barrier.wait();
        (capture.finish(), barrier.wait()).0
    });
    assert_eq!(outlines(&snapshot), ["f*9009(step*9009)"]);
}

#[test]
fn marks_in_the_destructors_of_thread_locals_do_no_harm() {
    struct Marking;

    impl Drop for Marking {
        fn drop(&mut self) {
            flow::current().run(|| job("last"));
        }
    }
    thread_local! {
        static EARLY: Marking = const { Marking };
        static LATE: Marking = const { Marking };
    }
    let work = || (EARLY.with(|_| ()), job("living"), LATE.with(|_| ()));
    let flows = outlined(|| _ = thread::spawn(work).join().unwrap());
    assert!(flows.contains(&"living(step)".to_owned()), "{flows:?}");
}

#[test]
fn a_handle_takes_a_thread_into_the_flow_and_out_of_its_own() {
    let flows = outlined(|| {
        let _flow = flow::begin("f");
        let _block = flow::block("fan out");
        let handle = flow::current();
        let work = move || {
            step("lost");
            let _own = flow::begin("own");
            handle.run(|| step("guest"));
            step("at home");
        };
        thread::spawn(work).join().unwrap();
    });
    assert_eq!(flows, ["own(at home)", "f(fan out(guest))"]);
}

#[test]
fn a_handle_that_outlives_its_flow_gives_nothing_to_later_ones() {
    let flows = outlined(|| {
        let handle = (flow::begin("first"), flow::current()).1;
        let _second = flow::begin("second");
        handle.run(|| (step("late"), flow::end_label("late"), job("own")));
    });
    assert_eq!(flows, ["first", "own(step)", "second"]);
}
