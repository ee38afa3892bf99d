//! Stacks of Rust frames are captured whole.

use std::cell::Cell;
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use jfr_core::stack::{self, CallSite, Captured, MAX_DEPTH, Options};

use crate::probe::{Sighting, descend, holding, init, probe, random_steps};

#[test]
fn random_stacks_match_and_have_one_id_on_all_threads() {
    let depth = init().depth;
    let explore = || {
        let mut seen = Vec::new();
        // Short paths of few kinds are the most alike, and the second round meets the memo.
        for (max_len, kinds) in [(30, 8), (5, 8), (10, 2), (30, 8)] {
            for seed in 0..500 {
                descend(&random_steps(seed, max_len, kinds), &mut || seen.push(probe()));
            }
        }
        seen
    };
    let mut ids = HashMap::new();
    for thread in [(); 3].map(|()| thread::spawn(explore)) {
        for sighting in thread.join().unwrap() {
            sighting.assert_whole(depth);
            assert_eq!(*ids.entry(sighting.trace.addresses).or_insert(sighting.id), sighting.id);
        }
    }
    assert!(ids.len() > 500);
}

#[test]
fn recursion_is_truncated_only_past_the_depth() {
    let depth = init().depth;
    let mut truncated = Vec::new();
    for len in (depth.saturating_sub(40)..depth + 2).chain([3000]).flat_map(|len| [len; 2]) {
        descend(&vec![0; len], &mut || {
            let sighting = probe();
            sighting.assert_whole(depth);
            truncated.push(sighting.trace.truncated);
        });
    }
    assert!(truncated.contains(&true) && truncated.contains(&false));
}

#[test]
fn a_huge_frame_is_crossed() {
    let depth = init().depth;
    for step in [0, 1, 4, 0, 1, 4] {
        holding::<[u8; 600_000]>(&[step], &mut || probe().assert_whole(depth));
    }
}

#[test]
fn a_thread_local_destructor_can_capture() {
    struct ProbeOnDrop(Sender<Sighting>);
    impl Drop for ProbeOnDrop {
        fn drop(&mut self) {
            self.0.send(probe()).unwrap();
        }
    }
    thread_local!(static LAST: Cell<Option<ProbeOnDrop>> = const { Cell::new(None) });

    let depth = init().depth;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(|| LAST.set(Some(ProbeOnDrop(sender)))).join().unwrap();
    receiver.recv().unwrap().assert_whole(depth);
}

#[test]
fn a_thread_with_a_small_stack_can_capture() {
    init();
    let capture = || black_box(stack::capture(&CallSite::here()));
    let thread = thread::Builder::new().stack_size(32 << 10).spawn(capture).unwrap();
    assert!(matches!(thread.join().unwrap(), Captured::Stack(_)));
}

#[test]
fn a_depth_out_of_range_is_refused() {
    for depth in [0, MAX_DEPTH + 1] {
        let error = stack::init(Options { depth, portable: false }).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
        assert!(error.to_string().ends_with(&format!("from 1 to 2048, not {depth}")));
    }
}
