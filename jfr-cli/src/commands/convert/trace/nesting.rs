//! Decides whether a slice can join a track, on which slices must nest.
//!
//! Slices are offered in the order of their ends, so an outer one comes after those inside it, and
//! only the outermost so far need to be known.

use std::collections::BTreeMap;

use super::SliceTime;

/// Perfetto drops slices that lie much deeper.
const MAX_HEIGHT: u32 = 200;

/// The outermost slices, by their start.
#[derive(Default)]
pub(super) struct Nesting(BTreeMap<u64, Outer>);

#[derive(Clone, Copy)]
struct Outer {
    end: u64,
    height: u32,
    /// The number of the chunk that brought its start.
    chunk: u32,
}

impl Nesting {
    /// Takes the slice if it lies clear of, or around, each one so far.
    pub(super) fn admit(&mut self, span: SliceTime, chunk: u32) -> bool {
        if span.is_instant() {
            return true;
        }
        let mut height = 1;
        for (&start, outer) in self.0.range(..=span.end).rev() {
            if outer.end <= span.start {
                break;
            }
            // Perfetto orders equal times as the file does, and an earlier chunk has been written.
            let is_inside = start > span.start || start == span.start && outer.chunk == chunk;
            height = height.max(outer.height + 1);
            if !is_inside || outer.end > span.end || height > MAX_HEIGHT {
                return false;
            }
        }
        self.0.extract_if(span.start..span.end, |_, _| true).for_each(drop);
        self.0.insert(span.start, Outer { end: span.end, height, chunk });
        true
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Closes the narrower half of the gaps. A slice that begins in one is refused from now on.
    pub(super) fn coarsen(&mut self) {
        let pairs = self.0.values().zip(self.0.keys().skip(1));
        let mut gaps: Vec<_> = pairs.map(|(before, start)| start - before.end).collect();
        if gaps.is_empty() {
            return;
        }
        let middle = gaps.len() / 2;
        let widest = *gaps.select_nth_unstable(middle).1;
        let mut merged: Vec<(u64, Outer)> = Vec::new();
        for (start, outer) in std::mem::take(&mut self.0) {
            match merged.last_mut() {
                Some((_, last)) if start - last.end <= widest => {
                    last.end = outer.end;
                    last.height = last.height.max(outer.height);
                }
                _ => merged.push((start, outer)),
            }
        }
        self.0 = merged.into_iter().collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(nesting: &mut Nesting, start: u64, end: u64, chunk: u32) -> bool {
        nesting.admit(SliceTime { start, end }, chunk)
    }

    #[test]
    fn a_slice_must_lie_around_or_clear_of_the_others() {
        let nesting = &mut Nesting::default();
        assert!(admits(nesting, 10, 20, 0) && admits(nesting, 20, 30, 0));
        assert!(!admits(nesting, 25, 35, 0) && !admits(nesting, 15, 40, 0));
        assert!(admits(nesting, 10, 40, 0));
        assert!(!admits(nesting, 10, 50, 1), "it would be taken for the inner one");
        assert!(!admits(nesting, 5, 10, 1), "its end would close the next");
        assert!(admits(nesting, 1, 4, 1) && admits(nesting, 5, 50, 1));
        assert_eq!(nesting.len(), 2);
    }

    #[test]
    fn depth_is_limited() {
        let mut nesting = Nesting::default();
        let admitted = (0..1000).filter(|_| admits(&mut nesting, 1, 2, 0)).count();
        assert_eq!(admitted, MAX_HEIGHT as usize);
    }

    #[test]
    fn coarsening_keeps_the_wide_gaps_and_admits_no_overlap() {
        let nesting = &mut Nesting::default();
        for start in [10, 20, 30, 100] {
            assert!(admits(nesting, start, start + 5, 0));
        }
        nesting.coarsen();
        assert_eq!(nesting.len(), 2);
        assert!(!admits(nesting, 22, 200, 1) && admits(nesting, 50, 200, 1));
    }
}
