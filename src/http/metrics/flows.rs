//! The metrics of flows and their blocks.
//!
//! Their labels hold no number and no title, which depend on what happened to run first.

use std::collections::BTreeMap;

use jfr_annotations::Flows;

use super::exposition::{Labels, Page, seconds};
use crate::flow::profiler::{BOUNDS, Shape, Total, Variant, monitor};

pub(super) fn write(page: &mut Page) {
    page.metric("jfr_flow_monitoring", "gauge", "Whether flows are monitored.");
    page.sample(&Labels::default(), u8::from(monitor::mode() != Flows::Off));

    // Should two have the same labels, they are added up: Prometheus takes a series only once.
    let (mut infos, mut flows, mut blocks) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (variant, totals) in monitor::totals() {
        let labels = of_flow(&variant);
        let info = || labels.clone().and("title", &variant.title).and("name", &variant.name());
        infos.entry(variant.key).or_insert_with(info);
        for (shape, total) in variant.shapes.iter().zip(&totals).skip(1) {
            add(blocks.entry(of_block(labels.clone(), shape)).or_default(), total);
        }
        add(flows.entry(labels).or_default(), &totals[0]);
    }

    page.metric("jfr_flow_info", "gauge", "The title and the name of each flow.");
    infos.values().for_each(|labels| page.sample(labels, 1));
    page.metric("jfr_flow_duration_seconds", "histogram", "How long the runs of a flow took.");
    flows.iter().for_each(|(labels, total)| histogram(page, labels, total));
    page.metric("jfr_flow_self_seconds_total", "counter", "A flow's time outside its blocks.");
    flows.iter().for_each(|(labels, total)| page.sample(labels, seconds(total.own)));

    page.metric("jfr_block_runs_total", "counter", "How often a block ran.");
    blocks.iter().for_each(|(labels, total)| page.sample(labels, total.count));
    page.metric("jfr_block_seconds_total", "counter", "The time in a block.");
    blocks.iter().for_each(|(labels, total)| page.sample(labels, seconds(total.total)));
    page.metric("jfr_block_self_seconds_total", "counter", "A block's time outside its children.");
    blocks.iter().for_each(|(labels, total)| page.sample(labels, seconds(total.own)));

    let overflows = monitor::overflow_totals().into_iter().map(|((site, cause), runs)| {
        (Labels::default().and("limit", cause.name()).and("location", &site.to_string()), runs)
    });
    page.metric("jfr_flow_overflows_total", "counter", "Runs past a limit, by the site to blame.");
    page.sums(overflows);
}

fn of_flow(variant: &Variant) -> Labels {
    let root = &variant.shapes[0];
    let flow = if variant.is_overflow { variant.title.clone() } else { root.labels.join(" ") };
    let labels = Labels::default().and("flow", &flow).and("end_labels", &root.end_labels.join(" "));
    labels.and("key", &format!("{:016x}", variant.key))
}

fn of_block(flow: Labels, shape: &Shape) -> Labels {
    flow.and("block", &shape.labels.join(" "))
        .and("block_end_labels", &shape.end_labels.join(" "))
        .and("block_key", &format!("{:016x}", shape.key))
}

fn add(sum: &mut Total, total: &Total) {
    sum.count += total.count;
    sum.total = sum.total.saturating_add(total.total);
    sum.own = sum.own.saturating_add(total.own);
    if let Some(buckets) = &total.buckets {
        let sums = sum.buckets.get_or_insert_default().iter_mut();
        sums.zip(buckets.iter()).for_each(|(sum, count)| *sum += count);
    }
}

fn histogram(page: &mut Page, labels: &Labels, total: &Total) {
    let mut so_far = 0;
    for (&bound, count) in BOUNDS.iter().zip(total.buckets.iter().flat_map(|it| it.iter())) {
        so_far += count;
        page.part("_bucket", &labels.clone().and("le", &seconds(bound).to_string()), so_far);
    }
    page.part("_bucket", &labels.clone().and("le", "+Inf"), total.count);
    page.part("_sum", labels, seconds(total.total));
    page.part("_count", labels, total.count);
}
