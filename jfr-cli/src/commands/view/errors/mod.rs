//! The `errors` view: what the error profiler's events tell of each site.

mod listing;
mod peak;
mod sample;

use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use jfr_format::read::Event;

use self::peak::Peak;
use self::sample::Sample;
use super::groups::{MAX_BYTES, MAX_GROUPS, grouped};

const ERROR: &str = "rust.Error";
const STATISTICS: &str = "rust.ErrorStatistics";
const HOTSPOT: &str = "rust.ErrorHotspot";
const PANIC: &str = "rust.Panic";

/// The event types that the view reads.
pub(super) const TYPES: &[&str] = &[ERROR, STATISTICS, HOTSPOT, PANIC];

pub(super) struct Errors {
    stack_depth: usize,
    sites: HashMap<Key, Site>,
    /// What the keys and samples take.
    bytes: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    location: String,
    /// `None` for a panic.
    type_name: Option<String>,
}

#[derive(Default)]
struct Site {
    exact: Option<u64>,
    /// The errors that its samples stand for, and those that its hotspot reports tell of.
    weights: u64,
    in_hotspots: f64,
    peak: Peak,
    hotspot_peak: Peak,
    /// The sample that stands for the most errors, with its weight.
    sample: Option<(u64, Sample)>,
}

impl Errors {
    pub(super) fn new(stack_depth: usize) -> Self {
        Self { stack_depth, sites: HashMap::new(), bytes: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    pub(super) fn add(&mut self, event: &Event) -> Result<()> {
        let name = event.name();
        let type_name = (name != PANIC).then(|| event.get("type")).transpose()?;
        let key = Key { location: event.get("location")?, type_name };
        let site = self.sites.entry(key).or_insert_with_key(|key| {
            self.bytes += key.location.len() + key.type_name.as_ref().map_or(0, String::len);
            Site::default()
        });
        let time = event.start_time()..event.end_time();
        let number = |field| event.get::<i64>(field).map(|number| number.max(0).cast_unsigned());
        let mut weight = None;
        match name {
            ERROR => weight = Some(number("weight")?),
            HOTSPOT => {
                let errors = event.get::<f64>("rate")? * event.duration().as_secs_f64();
                site.in_hotspots += errors;
                site.hotspot_peak.add(time, errors);
            }
            STATISTICS => {
                let count = number("count")?;
                site.exact = Some(count.saturating_add(site.exact.unwrap_or(0)));
                site.peak.add(time, count as f64);
            }
            _ => (site.exact, weight) = (Some(site.exact.unwrap_or(0) + 1), Some(1)),
        }
        if let Some(weight) = weight {
            site.weights = site.weights.saturating_add(weight);
            if site.sample.as_ref().is_none_or(|(heaviest, _)| weight > *heaviest) {
                let sample = Sample::of(event, self.stack_depth)?;
                self.bytes += sample.size();
                self.bytes -= site.sample.replace((weight, sample)).map_or(0, |old| old.1.size());
            }
        }
        ensure!(
            self.sites.len() <= MAX_GROUPS && self.bytes <= MAX_BYTES,
            "the view would pass its limit of {} sites or {} MiB: choose fewer events with \
             --where, --begin or --end",
            grouped(MAX_GROUPS as u64),
            MAX_BYTES >> 20
        );
        Ok(())
    }

    pub(super) fn write(self, output: &mut impl Write, width: Option<usize>) -> io::Result<()> {
        let mut sites: Vec<_> = self.sites.into_iter().collect();
        sites.sort_by(|a, b| b.1.count().cmp(&a.1.count()).then_with(|| a.0.cmp(&b.0)));
        let (errors, panics): (Vec<_>, Vec<_>) =
            sites.into_iter().partition(|(key, _)| key.type_name.is_some());
        listing::write(&errors, &panics, output, width)
    }
}

impl Site {
    fn count(&self) -> u64 {
        let estimate =
            if self.sample.is_some() { self.weights } else { self.in_hotspots.round() as u64 };
        self.exact.unwrap_or(estimate)
    }

    /// Samples give no rate, since a weight does not say how much time it covers.
    fn peak_rate(&self) -> Option<f64> {
        self.peak.rate().or(self.hotspot_peak.rate())
    }
}
