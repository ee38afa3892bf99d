//! Flows as JSON, for monitoring tools. The keys are public API.

use std::collections::HashSet;

use http::StatusCode;
use serde_json::{Value, json};

use super::problem::{Problem, ProblemKind};
use super::{Response, json};
use crate::flow::profiler::monitor;
use crate::flow::{FlowStats, Snapshot};

pub(super) fn list() -> Result<Response, Problem> {
    let monitoring = monitor::mode();
    let latest = monitor::latest();
    let flows = known(latest.as_ref());
    let flows: Vec<_> = flows.iter().map(|(flow, name)| describe(flow, name)).collect();
    let mut value = json!({ "start_time": null, "duration_ns": null, "overflows": [] });
    if let Some(latest) = latest {
        value = json!(latest);
    }
    value["monitoring"] = monitoring.to_string().into();
    value["flows"] = flows.into();
    Ok(json::response(StatusCode::OK, &value))
}

/// The flow with this number or key.
pub(super) fn one(id: &str) -> Result<Response, Problem> {
    let id = id.trim();
    let latest = monitor::latest();
    let is_meant =
        |flow: &FlowStats| flow.key().eq_ignore_ascii_case(id) || flow.number().to_string() == id;
    let Some((flow, name)) = known(latest.as_ref()).into_iter().find(|(it, _)| is_meant(it)) else {
        let hint = if latest.is_some() { "GET /flows lists them" } else { "monitoring is off" };
        return Err(Problem::new(
            ProblemKind::NotFound,
            format!("there is no flow {id:?}: {hint}"),
        ));
    };
    Ok(json::response(StatusCode::OK, &describe(&flow, &name)))
}

/// The flows that have run since monitoring was switched on, each with its figures in `latest` and
/// a unique name.
fn known(latest: Option<&Snapshot>) -> Vec<(FlowStats, String)> {
    let Some(latest) = latest else { return Vec::new() };
    let mut variants: Vec<_> = monitor::totals().into_iter().map(|(variant, _)| variant).collect();
    variants.sort_by_key(|variant| variant.number);
    let mut names = HashSet::new();
    let flows = variants.into_iter().map(|variant| {
        let mut name = variant.name();
        if !names.insert(name.clone()) {
            name += &format!(" ({:08x})", variant.key >> 32);
        }
        let flow = match latest.flows().binary_search_by_key(&variant.number, FlowStats::number) {
            Ok(index) => latest.flows()[index].clone(),
            Err(_) => FlowStats::without_runs(variant),
        };
        (flow, name)
    });
    flows.collect()
}

fn describe(flow: &FlowStats, name: &str) -> Value {
    let mut value = json!(flow);
    let times = flow.times();
    value["name"] = name.into();
    value["response_time"] = json!((times.count() > 0).then(|| times.mean().as_secs_f64()));
    value["snapshot"] = flow.to_string().into();
    value
}
