//! Counts the samples in a sliding window of time.

use std::collections::VecDeque;
use std::time::Duration;

/// Samples share an entry if they are within this part of a window, which bounds the memory.
const GRAIN: u32 = 256;

#[derive(Debug, Default)]
pub(super) struct SlidingCount {
    /// The times of the first and the last sample of each entry, and how many it has.
    entries: VecDeque<(Duration, Duration, u64)>,
    count: u64,
}

impl SlidingCount {
    /// How many were taken in the `window` before `now`.
    pub(super) fn count(&mut self, now: Duration, window: Duration) -> u64 {
        while let Some((_, _, count)) = self.entries.pop_front_if(|entry| entry.1 + window <= now) {
            self.count -= count;
        }
        self.count
    }

    pub(super) fn add(&mut self, now: Duration, window: Duration) {
        self.count = self.count(now, window) + 1;
        match self.entries.back_mut().filter(|(first, ..)| now < *first + window / GRAIN) {
            Some((_, last, count)) => {
                *last = now;
                *count += 1;
            }
            None => self.entries.push_back((now, now, 1)),
        }
    }
}
