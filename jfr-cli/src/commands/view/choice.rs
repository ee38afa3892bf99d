//! Finds the one event type that a view names.

use anyhow::{Result, bail};
use jfr_format::read::{Chunk, EventType};

use super::{ERRORS, EVENTS_BY_COUNT, FLOWS, LATENCIES_BY_TYPE};
use crate::misuse::Misuse;

/// How many types are offered in place of an unknown one.
const OFFERS: usize = 3;

pub(super) struct TypeChoice {
    typed: String,
    chosen: Option<String>,
    /// The types that came nearest so far, each with its likeness, the best first.
    nearest: Vec<(f64, String)>,
}

/// How a typed name fits a type's, from the worst way to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    ButForCase,
    Simple,
    Full,
}

impl TypeChoice {
    pub(super) fn new(typed: &str) -> Self {
        Self { typed: typed.to_owned(), chosen: None, nearest: Vec::new() }
    }

    /// Looks among this chunk's types. Fails if the name could mean more than one.
    pub(super) fn enter(&mut self, chunk: &Chunk) -> Result<()> {
        let names = chunk.event_types().map(EventType::name).chain(self.chosen.as_deref());
        let mut found: Vec<_> = names.filter_map(|name| Some((self.fit(name)?, name))).collect();
        found.sort_unstable();
        found.dedup();
        match found.as_slice() {
            [] => self.note_nearest(chunk),
            [.., (other_fit, other), (fit, name)] if other_fit == fit => {
                bail!(Misuse(format!("`{}` could be {other} or {name}: write which", self.typed)))
            }
            [.., (_, name)] => self.chosen = Some((*name).to_owned()),
        }
        Ok(())
    }

    pub(super) fn is(&self, event_type: &EventType) -> bool {
        self.chosen.as_deref() == Some(event_type.name())
    }

    /// Fails if no chunk had the type.
    pub(super) fn check(&self) -> Result<()> {
        if self.chosen.is_some() {
            return Ok(());
        }
        let nearest: Vec<_> = self.nearest.iter().map(|(_, name)| name.as_str()).collect();
        let types = match nearest.as_slice() {
            [] => "this recording has no event types".to_owned(),
            names => format!("the nearest event types are {}", names.join(", ")),
        };
        bail!(Misuse(format!(
            "there is no view or event type `{}`: the views are {ERRORS}, {FLOWS}, \
             {EVENTS_BY_COUNT} and {LATENCIES_BY_TYPE}, and {types}",
            self.typed
        )))
    }

    fn fit(&self, name: &str) -> Option<Match> {
        match [name, simple(name)] {
            [full, _] if full == self.typed => Some(Match::Full),
            [_, simple] if simple == self.typed => Some(Match::Simple),
            forms => (forms.iter().any(|form| form.eq_ignore_ascii_case(&self.typed)))
                .then_some(Match::ButForCase),
        }
    }

    fn note_nearest(&mut self, chunk: &Chunk) {
        let typed = simple(&self.typed).to_lowercase();
        for name in chunk.event_types().map(EventType::name) {
            let likeness = strsim::jaro_winkler(&typed, &simple(name).to_lowercase());
            self.nearest.push((likeness, name.to_owned()));
        }
        self.nearest.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        self.nearest.dedup();
        self.nearest.truncate(OFFERS);
    }
}

fn simple(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
