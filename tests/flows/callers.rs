//! The functions between a block and its parent. Other kinds of build are in `tests/builds`.

#![cfg(target_os = "linux")]

use std::hint::black_box;

use jfr::flow;
use jfr_testing::{isolated, start};

use crate::outline::{outlined, outlines, profile};

#[inline(never)]
fn leaf() {
    let _block = flow::block("leaf");
}

#[inline(never)]
fn left() {
    leaf();
    leaf();
    black_box(1);
}

#[inline(never)]
fn right() {
    leaf();
    black_box(2);
}

#[inline(never)]
fn request() {
    let _flow = flow::begin("f");
    left();
    right();
    left();
}

fn assert_callers_count_but_not_calls() {
    let snapshot = profile(|| {
        request();
        (0..1).for_each(|_| request());
    });
    assert_eq!(outlines(&snapshot), ["f*2(leaf*8, leaf*2)"]);
    let calls: Vec<_> = snapshot.flows()[0].blocks().iter().map(|it| it.calls()).collect();
    let path = |caller| [caller, "leaf"].map(|name| format!("flows::callers::{name}"));
    assert_eq!(calls, [path("left"), path("right")]);
    assert!(snapshot.to_string().contains("via flows::callers::left > flows::callers::leaf\n"));
}

#[test]
fn two_callers_make_two_blocks_and_two_calls_from_one_do_not() {
    assert_callers_count_but_not_calls();
}

#[test]
fn the_portable_unwinder_agrees() {
    isolated("unwinder=portable,clock=portable", assert_callers_count_but_not_calls);
}

#[test]
fn stacks_can_be_left_out_from_code_and_by_an_option() {
    isolated("framenames=off", || {
        flow::use_stacks(false);
        assert_eq!(outlined(request), ["f(leaf*5)"]);
        flow::use_stacks(true);
        assert_eq!(outlined(request), ["f(leaf*4, leaf)"]);
        let _recording = start("flowstacks=false");
        assert_eq!(outlined(request), ["f(leaf*5)"]);
    });
}

#[test]
fn of_a_long_path_the_innermost_functions_count() {
    #[inline(never)]
    fn descend(depth: u32) {
        if depth == 0 {
            leaf()
        } else {
            descend(depth - 1)
        }
        black_box(depth);
    }
    let snapshot = profile(|| {
        let _flow = flow::begin("f");
        for depth in [61, 62, 63, 300] {
            descend(depth);
        }
    });
    assert_eq!(outlines(&snapshot), ["f(leaf, leaf*3)"]);
    assert_eq!(snapshot.flows()[0].blocks()[1].calls().len(), 64);
}
