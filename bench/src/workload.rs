//! The loops that feed a recorder: the same values, and the same stacks, for every one.
//!
//! `java/Commit.java` does the like for the JDK.

use std::hint::black_box;

/// The fields of the standard event.
pub struct Request {
    pub path: &'static str,
    pub key: &'static str,
    pub data_size: u64,
}

pub static REQUEST: Request = Request { path: "get", key: "ABC-123456", data_size: 4096 };

/// The calls that, with the thread's own frames and the committing function, make 20 frames.
const DESCENT: u32 = 11;

/// Calls its argument from the bottom of a deep stack.
type Stack = fn(&dyn Fn());

const STACKS: [[Stack; 8]; 8] = [
    eight::<0>(),
    eight::<1>(),
    eight::<2>(),
    eight::<3>(),
    eight::<4>(),
    eight::<5>(),
    eight::<6>(),
    eight::<7>(),
];

/// Commits `count` events in a tight loop.
#[inline(always)]
pub fn repeat(count: u64, commit: impl Fn(&Request)) {
    for _ in 0..count {
        commit(black_box(&REQUEST));
    }
}

/// Calls a function `count` times, with two of the fields as its arguments.
#[inline(always)]
pub fn call(count: u64, function: impl Fn(&str, u64) -> u64) {
    repeat(count, |request| _ = black_box(function(request.key, request.data_size)));
}

/// The body of that function.
#[inline(always)]
pub fn little_work(key: &str, data_size: u64) -> u64 {
    data_size ^ key.len() as u64
}

/// Commits `count` events from one deep stack.
pub fn on_one_stack(count: u64, commit: impl Fn(&Request) + Copy) {
    STACKS[0][0](&|| repeat(count, commit));
}

/// Commits each of `count` events from one of 64 deep stacks, chosen at random.
///
/// The stacks differ in one frame far from the commit, and share its call site and stack pointer,
/// which is the hardest case for a cache. The time includes the descent, as does the floor's.
pub fn on_random_stacks(count: u64, commit: impl Fn(&Request)) {
    let stacks = STACKS.as_flattened();
    let mut random = fastrand::Rng::new();
    for _ in 0..count {
        stacks[random.usize(..stacks.len())](&|| commit(black_box(&REQUEST)));
    }
}

const fn eight<const ROW: u8>() -> [Stack; 8] {
    [
        enter::<ROW, 0>,
        enter::<ROW, 1>,
        enter::<ROW, 2>,
        enter::<ROW, 3>,
        enter::<ROW, 4>,
        enter::<ROW, 5>,
        enter::<ROW, 6>,
        enter::<ROW, 7>,
    ]
}

#[inline(never)]
fn enter<const ROW: u8, const COLUMN: u8>(bottom: &dyn Fn()) {
    descend(DESCENT, bottom);
    // Keeps the compiler from merging the 64 functions into one.
    black_box(ROW * 8 + COLUMN);
}

#[inline(never)]
pub fn descend(depth: u32, bottom: &dyn Fn()) {
    if depth == 1 {
        bottom();
    } else {
        descend(depth - 1, bottom);
    }
    // Keeps the frame, which a tail call would not.
    black_box(());
}
