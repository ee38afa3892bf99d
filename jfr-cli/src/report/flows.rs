//! Flows as `rjfr view flows` gathers them.

use jfr_format::read::Event;
use serde_json::{Value, json};

use super::table::number;
use super::text::{clipped, first_that_fit};
use crate::flows::{FOLLOWERS, Flow, FlowGatherer, TYPES};

/// The flows with the most time that fit in this are in the page.
const MAX_BYTES: usize = 1_500_000;
const MAX_OVERFLOWS: usize = 20;

#[derive(Default)]
pub(super) struct FlowTrees {
    gatherer: FlowGatherer,
    notes: Vec<String>,
}

pub(super) fn reads(type_name: &str) -> bool {
    TYPES.contains(&type_name) || FOLLOWERS.contains(&type_name)
}

impl FlowTrees {
    pub(super) fn add(&mut self, event: &Event) {
        if self.notes.is_empty()
            && let Err(error) = self.gatherer.add(event)
        {
            self.notes.push(format!("Later intervals are left out: {error}"));
        }
    }

    /// `origin` is the moment from which the page counts.
    pub(super) fn finish(self, origin: i128) -> Value {
        let found = self.gatherer.finish();
        let mut notes = self.notes;
        let flows =
            first_that_fit(found.flows.iter().map(|flow| describe(flow, origin)), MAX_BYTES);
        if flows.len() < found.flows.len() {
            let more = found.flows.len() - flows.len();
            notes.push(format!("{more} flows with less time are left out."));
        }
        if found.omits_captures {
            notes.push("Captures that overlap other snapshots are left out.".to_owned());
        }
        for ((location, reason), runs) in found.overflows.iter().take(MAX_OVERFLOWS) {
            let note = format!("Runs past a limit: {runs}, caused at {location}: {reason}.");
            notes.push(clipped(&note, 1000).into_owned());
        }
        let slowest = found.slowest.iter().map(|run| {
            json!({
                "start": number((run.start - origin) as f64),
                "duration": number(run.time as f64),
                "title": clipped(&run.title, 1000),
                "blocks": clipped(&run.blocks, 4000),
            })
        });
        json!({ "flows": flows, "slowest": slowest.collect::<Vec<_>>(), "notes": notes })
    }
}

fn describe(flow: &Flow, origin: i128) -> Value {
    let tree = flow.tree();
    let blocks = tree.iter().map(|&(depth, index)| {
        let site = &flow.blocks[index].site;
        let totals = flow.blocks[index].totals;
        json!({
            "depth": depth,
            "name": clipped(&flow.block_name(index), 1000),
            "location": site.location.as_deref().map(|location| clipped(location, 1000)),
            "calls": clipped(&site.calls.replace('\n', " > "), 1000),
            "count": totals.count,
            "total": number(totals.total),
        })
    });
    let intervals = flow.timeline.rows().map(|row| {
        let all = &row.all;
        let own = |&(_, index): &(_, usize)| number(*all.self_times.get(index).unwrap_or(&0.0));
        let place = |block| tree.iter().position(|&(_, index)| index == block);
        let growth = flow.timeline.growth_of(all);
        json!({
            "start": number((all.time.start - origin) as f64),
            "end": number((all.time.end - origin) as f64),
            "count": all.count,
            "mean": number(all.mean()),
            "p99": number(all.p99),
            "max": number(all.max),
            "self": tree.iter().map(own).collect::<Vec<_>>(),
            "grew": growth.map(|growth| json!([place(growth.block), number(growth.by)])),
        })
    });
    json!({
        "title": clipped(&flow.name(), 1000),
        "blocks": blocks.collect::<Vec<_>>(),
        "intervals": intervals.collect::<Vec<_>>(),
    })
}
