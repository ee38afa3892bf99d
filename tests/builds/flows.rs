//! The identity of blocks in every kind of build.

use crate::run::record;
use crate::workshop::Build;

#[test]
#[ignore = "builds a program"]
fn callers_make_blocks_and_unrolled_loops_do_not_under_one_key() {
    for build in [Build::Debug, Build::Release, Build::FramePointers] {
        let [tuned, again, portable] = ["", "", "unwinder=portable"]
            .map(|configure| record(&build.app(), configure, &["flows"]).printed);
        let blocks = [
            "12 jfr_demo::flows::looping jfr_demo::flows::leaf",
            "3 jfr_demo::flows::single jfr_demo::flows::leaf",
        ];
        assert_eq!(Vec::from_iter(tuned.lines().skip(1)), blocks, "{build:?}");
        assert_eq!([&again, &portable], [&tuned; 2], "{build:?}");
    }
}
