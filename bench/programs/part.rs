//! One library of the naming table's program, which has many of them. Each of its types gets its
//! own copy of some of the standard library's collections, and calls back from deep inside them.

use std::cmp::Ordering;
use std::collections::{BTreeSet, BinaryHeap};

struct Key<'a, const TYPE: usize>(u32, &'a dyn Fn());

impl<const TYPE: usize> Ord for Key<'_, TYPE> {
    // So that there are inlined frames to name, without the cost of optimizing.
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.1();
        self.0.cmp(&other.0)
    }
}

impl<const TYPE: usize> PartialOrd for Key<'_, TYPE> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const TYPE: usize> PartialEq for Key<'_, TYPE> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<const TYPE: usize> Eq for Key<'_, TYPE> {}

fn visit<const TYPE: usize>(call: &dyn Fn()) {
    let keys = || (0..40).map(|number| Key::<TYPE>(number * 17 % 31, call));
    let mut sorted: Vec<_> = keys().collect();
    sorted.sort_unstable();
    sorted.dedup();
    let mut set: BTreeSet<_> = keys().collect();
    keys().for_each(|key| _ = set.remove(&key) || set.insert(key));
    _ = keys().collect::<BinaryHeap<_>>().into_sorted_vec();
}

macro_rules! visits {
    ($($number:literal)*) => { [$(visit::<$number>),*] };
}

pub fn visit_all(call: &dyn Fn()) {
    visits!(0 1 2 3 4 5 6 7).iter().for_each(|visit| visit(call));
}
