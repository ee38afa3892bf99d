//! The floor: the loop and the clock reads that a case needs, and no recorder.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;

use super::{Batch, Recorder};
use crate::case::Case;
use crate::workload::{Request, call, little_work, on_one_stack, on_random_stacks, repeat};

pub struct Floor;

impl Recorder for Floor {
    const NAME: &str = "floor";
    const LABEL: &str = "floor";
    const CASES: &[(Case, Batch<Self>)] = &[
        (Case::Disabled, |_, count| repeat(count, |_| ())),
        (Case::Instant, |_, count| repeat(count, one_read)),
        (Case::BeginCommit, |_, count| repeat(count, two_reads)),
        (Case::BelowThreshold, |_, count| repeat(count, two_reads)),
        (Case::RepeatedStack, |_, count| on_one_stack(count, one_read)),
        (Case::RandomStacks, |_, count| on_random_stacks(count, one_read)),
        (Case::FunctionDisabled, |_, count| call(count, bare)),
        (Case::ThrottledInstant, |_, count| repeat(count, one_read)),
        (Case::ThrottledBeginCommit, |_, count| repeat(count, two_reads)),
    ];

    fn start(_: Case, _: &Path) -> Result<Self> {
        Ok(Self)
    }
}

#[inline(always)]
fn one_read(_: &Request) {
    black_box(now());
}

#[inline(always)]
fn two_reads(_: &Request) {
    black_box((now(), now()));
}

#[cfg(target_arch = "x86_64")]
fn now() -> u64 {
    // SAFETY: every x86-64 CPU has this instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
fn now() -> std::time::Instant {
    std::time::Instant::now()
}

#[inline(never)]
fn bare(key: &str, data_size: u64) -> u64 {
    little_work(key, data_size)
}
