//! What the view has gathered, for displays other than its own.

use super::{Errors, Key, Site};

/// What one event has told of a site.
pub(crate) struct Counted {
    /// The site's [`Finding::number`].
    pub(crate) site: usize,
    pub(crate) evidence: Evidence,
    pub(crate) errors: f64,
}

/// The kinds tell of the same errors, so a site's count comes from the best that it has.
#[derive(Clone, Copy)]
pub(crate) enum Evidence {
    Exact,
    Weights,
    Hotspots,
}

pub(crate) struct Finding {
    pub(crate) number: usize,
    pub(crate) location: String,
    /// `None` for a panic.
    pub(crate) type_name: Option<String>,
    pub(crate) count: u64,
    pub(crate) evidence: Evidence,
    /// In errors a second.
    pub(crate) peak: Option<f64>,
    pub(crate) message: Option<String>,
    pub(crate) frames: Vec<String>,
}

impl Evidence {
    pub(crate) fn is_exact(self) -> bool {
        matches!(self, Self::Exact)
    }
}

impl Errors {
    /// The most errors first.
    pub(crate) fn into_findings(self) -> Vec<Finding> {
        let finding = |(Key { location, type_name }, site): (Key, Site)| {
            let (number, count, peak) = (site.number, site.count(), site.peak_rate());
            let evidence = match (site.exact, &site.sample) {
                (Some(_), _) => Evidence::Exact,
                (None, Some(_)) => Evidence::Weights,
                (None, None) => Evidence::Hotspots,
            };
            let sample = site.sample.map(|(_, sample)| (sample.message, sample.frames));
            let (message, frames) = sample.unwrap_or_default();
            Finding { number, location, type_name, count, evidence, peak, message, frames }
        };
        self.into_sorted().into_iter().map(finding).collect()
    }
}
