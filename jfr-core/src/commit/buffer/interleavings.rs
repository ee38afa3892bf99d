//! The hand-over of blocks, in every interleaving and with every reordering that its orderings allow.

#![allow(unsafe_code)]

use std::sync::Arc;

use jfr_format::write::ThreadKey;
use loom::cell::UnsafeCell;
use loom::thread;

use super::arena::{Arena, Drain, PAGE};
use crate::memory::{Area, RawArea};
use crate::thread::{ArenaBlock, ThreadIdentity};

/// The checker cannot watch the arena's bytes, so each event also has a cell, which is written and
/// read where its byte is. A byte that is read too early, or reused too soon, is then a data race.
struct Shadow([UnsafeCell<()>; 8]);

// SAFETY: the cells hold nothing, and the checker judges each access.
unsafe impl Sync for Shadow {}

fn append(block: &mut ArenaBlock, shadow: &Shadow, event: u8, cell: usize) {
    let write = |room: &mut [u8]| {
        shadow.0[cell].with_mut(|_| room[0] = event);
        Ok::<_, ()>(1)
    };
    block.append(write).unwrap();
}

fn drain_into(seen: &mut Vec<u8>, drain: &mut Drain, shadow: &Shadow, cell_of: fn(u8) -> usize) {
    drain.run(|undrained| {
        for &event in undrained.events {
            shadow.0[cell_of(event)].with(|_| seen.push(event));
        }
    });
}

fn check(model: impl Fn(&'static Arena, Drain, Arc<Shadow>) + Sync + Send + 'static) {
    let heads = Area::private(PAGE).unwrap();
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || {
        let (arena, drain) = Arena::create(RawArea::private(64 * PAGE).unwrap(), heads);
        model(arena, drain, Arc::new(Shadow(Default::default())));
    });
}

fn owner(key: u64) -> ThreadIdentity {
    ThreadIdentity::new(ThreadKey(key), 0, "")
}

#[test]
fn a_threads_events_are_drained_once_and_in_order_across_its_blocks() {
    check(|arena, mut drain, shadow| {
        let theirs = shadow.clone();
        let writer = thread::spawn(move || {
            let mut block = arena.take(1, &owner(1)).unwrap();
            append(&mut block, &theirs, 0, 0);
            append(&mut block, &theirs, 1, 1);
            block.seal();
            append(&mut arena.take(1, &owner(1)).unwrap(), &theirs, 2, 2);
        });
        let mut seen = Vec::new();
        drain_into(&mut seen, &mut drain, &shadow, usize::from);
        drain_into(&mut seen, &mut drain, &shadow, usize::from);
        writer.join().unwrap();
        drain_into(&mut seen, &mut drain, &shadow, usize::from);
        assert_eq!((seen, arena.taken_pages()), (vec![0, 1, 2], 1));
    });
}

#[test]
fn pages_go_to_another_thread_only_once_they_have_been_read() {
    check(|arena, mut drain, shadow| {
        // Each block is the whole arena, so both events are in the same byte.
        let writers = [1, 2].map(|event| {
            let shadow = shadow.clone();
            thread::spawn(move || {
                let mut block = arena.take(64, &owner(event.into()))?;
                append(&mut block, &shadow, event, 0);
                block.seal();
                Some(event)
            })
        });
        let mut seen = Vec::new();
        drain_into(&mut seen, &mut drain, &shadow, |_| 0);
        let written: Vec<_> = writers.into_iter().filter_map(|it| it.join().unwrap()).collect();
        drain_into(&mut seen, &mut drain, &shadow, |_| 0);
        seen.sort_unstable();
        assert!(!written.is_empty());
        assert_eq!((seen, arena.taken_pages()), (written, 0));
    });
}
