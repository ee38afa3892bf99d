//! The metrics of flows and their blocks.
//!
//! A series is not labelled with a flow's number or title, since those depend on what ran first.

use std::collections::BTreeMap;

use jfr_annotations::Flows;

use super::exposition::{MetricLabels, Page, seconds};
use crate::flow::profiler::{BOUNDS, Shape, Total, Variant, monitor};

pub(super) fn write(page: &mut Page) {
    page.metric("jfr_flow_monitoring", "gauge", "Whether flows are monitored.");
    page.sample(&MetricLabels::default(), u8::from(monitor::mode() != Flows::Off));

    // Totals with the same labels are added up, since Prometheus takes a series only once.
    let mut infos = BTreeMap::new();
    let mut flows = BTreeMap::new();
    let mut blocks = BTreeMap::new();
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
    for labels in infos.values() {
        page.sample(labels, 1);
    }
    page.metric("jfr_flow_duration_seconds", "histogram", "How long the runs of a flow took.");
    for (labels, total) in &flows {
        histogram(page, labels, total);
    }
    page.metric("jfr_flow_self_seconds_total", "counter", "A flow's time outside its blocks.");
    for (labels, total) in &flows {
        page.sample(labels, seconds(total.own));
    }

    page.metric("jfr_block_runs_total", "counter", "How often a block ran.");
    for (labels, total) in &blocks {
        page.sample(labels, total.count);
    }
    page.metric("jfr_block_seconds_total", "counter", "The time in a block.");
    for (labels, total) in &blocks {
        page.sample(labels, seconds(total.total));
    }
    page.metric("jfr_block_self_seconds_total", "counter", "A block's time outside its children.");
    for (labels, total) in &blocks {
        page.sample(labels, seconds(total.own));
    }

    let overflows = monitor::overflow_totals().into_iter().map(|((site, cause), runs)| {
        (
            MetricLabels::default().and("limit", cause.name()).and("location", &site.to_string()),
            runs,
        )
    });
    page.metric("jfr_flow_overflows_total", "counter", "Runs past a limit, by the site to blame.");
    page.sums(overflows);
}

fn of_flow(variant: &Variant) -> MetricLabels {
    let root = &variant.shapes[0];
    let flow = if variant.is_overflow { variant.title.clone() } else { root.labels.join(" ") };
    let labels =
        MetricLabels::default().and("flow", &flow).and("end_labels", &root.end_labels.join(" "));
    labels.and("key", &format!("{:016x}", variant.key))
}

fn of_block(flow: MetricLabels, shape: &Shape) -> MetricLabels {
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
        for (sum, count) in sums.zip(buckets.iter()) {
            *sum += count;
        }
    }
}

fn histogram(page: &mut Page, labels: &MetricLabels, total: &Total) {
    let mut so_far = 0;
    for (&bound, count) in BOUNDS.iter().zip(total.buckets.iter().flat_map(|it| it.iter())) {
        so_far += count;
        page.part("_bucket", &labels.clone().and("le", &seconds(bound).to_string()), so_far);
    }
    page.part("_bucket", &labels.clone().and("le", "+Inf"), total.count);
    page.part("_sum", labels, seconds(total.total));
    page.part("_count", labels, total.count);
}
