//! Errors by site as `rjfr view errors` gathers them, and each site's over time.

use jfr_format::read::Event;
use serde_json::{Value, json};

use super::decoder::Reading;
use super::figures::{Figures, STEPS_LOG};
use super::table::{Table, Tally};
use super::text::{clipped, embeddable};
use crate::errors::{Counted, Errors};

const STACK_DEPTH: usize = 12;
const MAX_CELLS: usize = 20_000;

/// The sites with the most errors that fit in this are in the page.
const MAX_BYTES: usize = 1_000_000;

pub(super) struct ErrorSites {
    errors: Errors,
    /// Its owners are sites, and its keys the kinds of evidence.
    over_time: Table,
    notes: Vec<String>,
}

impl ErrorSites {
    pub(super) fn new() -> Self {
        let (errors, over_time) = (Errors::new(STACK_DEPTH), Table::new(MAX_CELLS));
        Self { errors, over_time, notes: Vec::new() }
    }

    pub(super) fn add(&mut self, event: &Event, reading: &Reading, figures: &Figures) {
        if !self.notes.is_empty() {
            return;
        }
        let Counted { site, evidence, errors } = match self.errors.add(event) {
            Ok(counted) => counted,
            Err(error) => return self.notes.push(format!("Later errors are left out: {error}")),
        };
        // A report does not say when in its period the errors came, so they are spread evenly.
        self.over_time.widen(figures.shift(), STEPS_LOG);
        let (start, end) = (reading.start.max(*figures.span().start()), reading.time);
        let mut from = start;
        loop {
            let to = end.min((from | (self.over_time.step() - 1)).saturating_add(1));
            let share = if start < end { (to - from) as f64 / (end - start) as f64 } else { 1.0 };
            self.over_time.add(from, site as u32, evidence as u32 + 2, Tally::of(errors * share));
            from = to;
            if from >= end {
                break;
            }
        }
    }

    pub(super) fn finish(mut self, figures: &Figures) -> Value {
        self.over_time.widen(figures.shift(), STEPS_LOG);
        let found = self.errors.into_findings();
        let (cells, all) = (self.over_time.by_owner(found.len(), 2), found.len());
        let mut bytes = 0;
        let sites = found.into_iter().map(|site| {
            let cells = cells[site.number].chunks(4);
            let cells = cells.filter(|cell| cell[1] == site.evidence as u32 + 2);
            let (message, frames) = site.sample.map(|it| (it.message, it.frames)).unzip();
            json!({
                "location": clipped(&site.location, 1000),
                "type": site.type_name.as_deref().map(|name| clipped(name, 1000)),
                "count": site.count,
                "exact": site.evidence.is_exact(),
                "peak": site.peak,
                "message": message,
                "frames": frames.unwrap_or_default(),
                "cells": cells.flatten().collect::<Vec<_>>(),
            })
        });
        let fits = |site: &Value| {
            bytes += embeddable(site).len();
            bytes <= MAX_BYTES
        };
        let sites: Vec<_> = sites.take_while(fits).collect();
        if sites.len() < all {
            self.notes.push(format!("{} sites with fewer errors are left out.", all - sites.len()));
        }
        json!({ "sites": sites, "step": self.over_time.step(), "notes": self.notes })
    }
}
