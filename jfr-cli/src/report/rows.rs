//! Chooses the events that the page holds in full: all if they fit, else for each type the slowest
//! and a fair sample, and the rest of some of those events' scopes.
//!
//! Each event draws a lot, and a type's sample is all its events below a limit that only falls.
//! The events of a scope share their lot, so that they stay or go together.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

const MAX_ROWS: usize = 50_000;
const MAX_BYTES: usize = 5_000_000;

/// Of each type.
const SLOWEST: usize = 100;

/// This many of a type's slowest, and as many of its sample, bring their whole scopes.
const ANCHORS: usize = 25;

/// A scope that has more events is no request. Its further events draw their own lots.
const SCOPE_SIZE: u32 = 200;

/// An event of the chunk that is being read.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) duration: u64,
    pub(super) scope: u64,
    pub(super) offset: u32,
    /// Which of the chunk's layouts it has.
    pub(super) layout: u32,
    pub(super) kind: u32,
    lot: u32,
}

struct Row {
    event: Candidate,
    /// Empty until it is known to stay.
    text: String,
}

#[derive(Default)]
struct OfType {
    count: u64,
    /// Lots from here on are out.
    limit: Option<u32>,
    /// No event that is this quick can be among the slowest.
    too_quick: u64,
    rows: Vec<Row>,
}

#[derive(Default)]
pub(super) struct Rows {
    types: Vec<OfType>,
    pending: Vec<Candidate>,
    drawn: u64,
    /// The events of recent scopes so far, by the scope's low bits.
    scope_sizes: Vec<(u64, u32)>,
}

impl Rows {
    #[inline]
    pub(super) fn offer(&mut self, kind: u32, layout: u32, offset: u32, duration: u64, scope: u64) {
        self.drawn += 1;
        self.scope_sizes.resize(1 << 12, (0, 0));
        let size = &mut self.scope_sizes[mixed(scope) as usize % (1 << 12)];
        *size = (scope, if size.0 == scope { size.1.saturating_add(1) } else { 1 });
        let lot = mixed(if scope != 0 && size.1 <= SCOPE_SIZE { scope } else { !self.drawn });
        if self.types.len() <= kind as usize {
            self.types.resize_with(kind as usize + 1, OfType::default);
        }
        let of_type = &mut self.types[kind as usize];
        of_type.count += 1;
        if scope != 0 || of_type.samples(lot) || duration > of_type.too_quick {
            self.pending.push(Candidate { duration, scope, offset, layout, kind, lot });
        }
    }

    /// Ends a chunk, while `text` can still give the row of an event in it.
    pub(super) fn settle(&mut self, mut text: impl FnMut(&Candidate) -> String) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut sizes: Vec<_> = self.types.iter().map(|it| it.rows.len()).collect();
        pending.iter().for_each(|event| sizes[event.kind as usize] += 1);
        let share = fair_share(sizes, MAX_ROWS);
        for event in &pending {
            let of_type = &mut self.types[event.kind as usize];
            if of_type.samples(event.lot) || event.duration > of_type.too_quick {
                of_type.rows.push(Row { event: *event, text: String::new() });
                if of_type.rows.len() >= 4 * MAX_ROWS {
                    of_type.raise_bars(MAX_ROWS, |_| 1);
                    of_type.drop_unwanted(|row| !row.text.is_empty());
                }
            }
        }
        self.types.iter_mut().for_each(|of_type| of_type.raise_bars(share, |_| 1));
        let scopes = self.anchored_scopes();
        // Those that the bars let in are there already.
        for of_type in &mut self.types {
            of_type.drop_unwanted(|row| !row.text.is_empty());
        }
        for event in pending.drain(..).filter(|event| scopes.contains(&event.scope)) {
            let of_type = &mut self.types[event.kind as usize];
            if !of_type.wants(&event) {
                of_type.rows.push(Row { event, text: String::new() });
            }
        }
        self.pending = pending;
        self.keep_scopes(&scopes, MAX_ROWS / 5, |_| 1);
        for row in self.types.iter_mut().flat_map(|it| &mut it.rows) {
            if row.text.is_empty() {
                row.text = text(&row.event);
            }
        }
        self.fit(MAX_BYTES);
    }

    /// Drops rows until they take about `bytes`.
    pub(super) fn fit(&mut self, bytes: usize) {
        let size = |row: &Row| row.text.len() + 1;
        let sizes: Vec<usize> =
            self.types.iter().map(|it| it.rows.iter().map(size).sum()).collect();
        if sizes.iter().sum::<usize>() > bytes {
            let share = fair_share(sizes, bytes - bytes / 5);
            self.types.iter_mut().for_each(|of_type| of_type.raise_bars(share, size));
            self.keep_scopes(&self.anchored_scopes(), bytes / 5, size);
        }
    }

    fn anchored_scopes(&self) -> HashSet<u64> {
        let mut scopes = HashSet::default();
        for of_type in &self.types {
            let events = of_type.rows.iter().map(|row| &row.event);
            let mut events: Vec<_> =
                events.filter(|it| it.scope != 0 && of_type.wants(it)).collect();
            if events.len() > ANCHORS {
                events.select_nth_unstable_by_key(ANCHORS, |it| (Reverse(it.duration), it.lot));
                scopes.extend(events[..ANCHORS].iter().map(|it| it.scope));
                events.select_nth_unstable_by_key(ANCHORS, |it| it.lot);
            }
            scopes.extend(events.iter().take(ANCHORS).map(|it| it.scope));
        }
        scopes
    }

    /// Of the rows that are neither slow nor sampled, keeps those of `scopes` that fit in `room`.
    fn keep_scopes(&mut self, scopes: &HashSet<u64>, mut room: usize, size: fn(&Row) -> usize) {
        let mut kept = HashMap::<u64, u32>::default();
        for of_type in &mut self.types {
            of_type.drop_unwanted(|row| {
                if !scopes.contains(&row.event.scope) || size(row) > room {
                    return false;
                }
                let count = kept.entry(row.event.scope).or_default();
                *count += 1;
                room -= if *count <= SCOPE_SIZE { size(row) } else { 0 };
                *count <= SCOPE_SIZE
            });
        }
    }

    /// How many events the type has, and the rows of some or all.
    pub(super) fn of(&self, kind: usize) -> (u64, Vec<&str>) {
        let Some(OfType { count, rows, .. }) = self.types.get(kind) else { return (0, vec![]) };
        (*count, rows.iter().map(|row| &*row.text).collect())
    }
}

impl OfType {
    #[inline]
    fn samples(&self, lot: u32) -> bool {
        self.limit.is_none_or(|limit| lot < limit)
    }

    fn wants(&self, event: &Candidate) -> bool {
        self.samples(event.lot) || event.duration > self.too_quick
    }

    /// Lets no more in than take `share`, and a quarter of that for the slowest.
    fn raise_bars(&mut self, share: usize, size: impl Fn(&Row) -> usize) {
        if self.limit.is_none() && self.rows.iter().map(&size).sum::<usize>() <= share {
            return;
        }
        let slow = self.rows.iter().filter(|row| row.event.duration > self.too_quick);
        let slow = slow.map(|row| (Reverse(row.event.duration), size(row)));
        let too_quick = first_beyond(slow.collect(), share / 4, SLOWEST);
        self.too_quick = too_quick.map_or(self.too_quick, |duration| duration.0);
        let sample = self.rows.iter().filter(|row| self.samples(row.event.lot));
        let sample = sample.map(|row| (row.event.lot, size(row)));
        self.limit = first_beyond(sample.collect(), share, usize::MAX).or(self.limit);
    }

    fn drop_unwanted(&mut self, mut spare: impl FnMut(&Row) -> bool) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain(|row| self.wants(&row.event) || spare(row));
        self.rows = rows;
    }
}

/// In rising order, the first key whose size no longer fits in `room`, or that comes after `count`.
fn first_beyond<K: Ord + Copy>(mut sizes: Vec<(K, usize)>, room: usize, count: usize) -> Option<K> {
    sizes.sort_unstable_by_key(|&(key, _)| key);
    let mut sum = 0;
    let is_beyond = |(index, (_, size)): &(usize, (K, usize))| {
        sum += size;
        sum > room || *index >= count
    };
    sizes.into_iter().enumerate().find(is_beyond).map(|(_, (key, _))| key)
}

/// The most that any may take, if those that need less leave their part to the others.
fn fair_share(mut needs: Vec<usize>, mut room: usize) -> usize {
    needs.sort_unstable();
    let all = room;
    for (index, &need) in needs.iter().enumerate() {
        let share = room / (needs.len() - index);
        if need > share {
            return share;
        }
        room -= need;
    }
    all
}

/// SplitMix64's finish. It has no seed, so one recording always gives the same page.
#[inline]
fn mixed(number: u64) -> u32 {
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
}
