//! All recordings, and what they ask of the one stream of chunks together.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::held::{Held, Phase, Terms};
use crate::base::clock::Ticks;
use crate::base::{Error, ErrorKind};
use crate::control::hooks;
use crate::control::subscription::Feeder;
use crate::journal::own_events::ActiveRecording;
use crate::journal::stream::{Stream, StreamNews};

/// However small a recording's limit, a chunk takes this many bytes of events.
const SMALLEST_CHUNK: u64 = 32 << 10;

/// What recordings with small limits may exceed them by, all together.
const SLACK: u64 = 512 << 10;

#[derive(Default)]
pub(super) struct Recordings(pub(super) BTreeMap<u64, Held>);

impl Recordings {
    pub(super) fn get(&mut self, id: u64) -> Result<&mut Held, Error> {
        let closed = || Error::new("the recording is closed").of_kind(ErrorKind::NotFound);
        self.0.get_mut(&id).ok_or_else(closed)
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &Terms> {
        self.0.values().filter(|held| held.is_running()).map(|held| &held.terms)
    }

    pub(super) fn any_runs(&self) -> bool {
        self.running().next().is_some()
    }

    /// The recording that is next to start or stop by itself, and when.
    pub(super) fn next_due(&self) -> Option<(Instant, u64)> {
        self.0.iter().filter_map(|(&id, held)| Some((held.due()?, id))).min()
    }

    /// A recording keeps whole chunks, so each must be a small part of its limit: this is the least
    /// of the limits, divided by `parts`.
    pub(super) fn chunk_size(&self, parts: u64, at_most: u64) -> u64 {
        let least = self.running().map(|terms| terms.max_size / parts).fold(at_most, u64::min);
        least.max(SMALLEST_CHUNK * 8 / parts)
    }

    /// For the same reason, a chunk must not grow old.
    pub(super) fn chunk_age(&self) -> Option<Duration> {
        self.running().filter_map(|terms| Some(terms.max_age? / 4)).min()
    }

    /// The limit of the largest recording on disk, if one runs.
    pub(super) fn disk_size(&self) -> Option<u64> {
        let on_disk = self.running().filter(|terms| terms.is_on_disk);
        on_disk.map(|terms| terms.max_size.max(SLACK)).max()
    }

    /// The sum of the limits of those that have chunks on disk, or will.
    pub(super) fn repository_limit(&self) -> u64 {
        let on_disk = self.0.values().filter(|held| held.terms.is_on_disk);
        on_disk.map(|held| held.terms.max_size).fold(0, u64::saturating_add)
    }

    pub(super) fn active(&self) -> Vec<ActiveRecording> {
        let active = |held: &Held| match held.phase {
            Phase::Running { since, .. } => Some(ActiveRecording {
                id: held.terms.id,
                name: held.terms.name.clone(),
                destination: held.terms.destination.clone(),
                is_on_disk: held.terms.is_on_disk,
                max_age: held.terms.max_age,
                max_size: held.terms.max_size,
                start: since,
                duration: held.terms.duration,
            }),
            _ => None,
        };
        self.0.values().filter(|held| !held.is_subscription).filter_map(active).collect()
    }

    /// Hands the chunks that have begun to the running recordings, and keeps all to their sizes.
    pub(super) fn collect(&mut self, stream: &mut Stream) {
        let StreamNews { begun, has_flushed } = stream.take_news();
        let has_news = has_flushed || !begun.is_empty();
        let slack = SLACK / self.0.len().max(1) as u64;
        for held in self.0.values_mut() {
            if held.is_running() {
                begun.iter().for_each(|chunk| held.add(chunk));
                held.feeder.iter().filter(|_| has_news).for_each(Feeder::wake);
            }
            held.evict_by_size(slack);
        }
        stream.enforce_size_limit();
        if !begun.is_empty() {
            hooks::chunk_begins();
        }
    }

    pub(super) fn evict_by_age(&mut self) {
        let now = Ticks::now();
        self.0.values_mut().for_each(|held| held.evict_by_age(now));
    }

    /// Trouble with the disk does not concern those in memory.
    pub(super) fn note(&mut self, trouble: &Error, is_of_disk: bool) {
        let is_concerned =
            |held: &&mut Held| held.is_running() && held.terms.is_on_disk == is_of_disk;
        let running = self.0.values_mut().filter(is_concerned);
        running.for_each(|held| _ = held.trouble.get_or_insert_with(|| trouble.clone()));
    }
}
