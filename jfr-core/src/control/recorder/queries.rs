//! What other threads can learn of the recordings: their data, and their state.

use std::collections::BTreeMap;

use super::Worker;
use super::held::{Held, Phase, Terms};
use crate::base::Error;
use crate::base::clock::Moment;
use crate::history::dump::{Claim, Snapshot, Source};
use crate::journal::store::Tally;

/// A recording at one moment.
pub(crate) struct Standing {
    pub(crate) terms: Terms,
    pub(crate) phase: Phase,
    pub(crate) oldest: Option<Moment>,
    pub(crate) size: u64,
    pub(crate) tally: Tally,
    pub(crate) trouble: Option<Error>,
}

impl Worker {
    /// All that one recording holds now, or without an id all that any holds.
    pub(crate) fn snapshot(&mut self, id: Option<u64>) -> Result<Snapshot, Error> {
        id.map(|id| self.recordings.get(id)).transpose()?;
        let is_meant = |held: &&Held| id.map_or(!held.is_subscription, |id| held.terms.id == id);
        let any_runs = self.recordings.0.values().filter(is_meant).any(Held::is_running);
        let now = if any_runs { self.rotate() } else { self.stream.now() };
        let mut snapshot = Snapshot::empty(now);
        let mut sources = BTreeMap::new();
        for held in self.recordings.0.values().filter(is_meant) {
            snapshot.trouble = snapshot.trouble.or_else(|| held.trouble.clone());
            let Some((since, until)) = held.reach(now) else { continue };
            snapshot.max_size = snapshot.max_size.saturating_add(held.terms.max_size);
            snapshot.begin = snapshot.begin.min(since.epoch_nanos);
            snapshot.end = snapshot.end.max(until.epoch_nanos);
            let is_open = |start: Moment| held.is_running() && start.epoch_nanos >= now.epoch_nanos;
            for (chunk, rules) in held.ring.iter().filter(|(chunk, _)| !is_open(chunk.start)) {
                let new = || Source { chunk: chunk.clone(), claims: Vec::new() };
                let source = sources.entry(chunk.start.epoch_nanos).or_insert_with(new);
                if source.chunk.is_gone() {
                    source.chunk = chunk.clone();
                }
                let (id, since) = (held.terms.id, held.cutoff(until));
                source.claims.push(Claim { id, rules: rules.clone(), since });
            }
        }
        snapshot.sources = sources.into_values().collect();
        Ok(snapshot)
    }

    pub(crate) fn is_running(&self, id: u64) -> bool {
        self.recordings.0.get(&id).is_some_and(Held::is_running)
    }

    pub(crate) fn standing(&mut self, id: u64) -> Result<Standing, Error> {
        self.drain();
        let held = self.recordings.get(id)?;
        let mut tally = Tally::default();
        for (chunk, _) in held.ring.iter() {
            let finished = chunk.finished().map(|finished| &finished.tally);
            finished.or_else(|| self.stream.tally_of(chunk)).into_iter().for_each(|it| tally += it);
        }
        Ok(Standing {
            terms: held.terms.clone(),
            phase: held.phase,
            oldest: held.reach(Moment::now()).map(|(since, _)| since),
            size: held.ring.size(),
            tally,
            trouble: held.trouble.clone(),
        })
    }
}
