//! `GET /metrics`, for Prometheus. The names of metrics and labels are public API.

mod exposition;
mod flows;

use jfr_core::{Recording, RecordingInfo, RecordingState};

use self::exposition::{MetricLabels, Page};
use super::problem::Problem;
use super::{Body, Response};

pub(super) fn page() -> Result<Response, Problem> {
    let mut page = Page::default();
    flows::write(&mut page);
    errors(&mut page);
    recorder(&mut page);
    Ok(Body::whole(page.text).into_response("text/plain; version=0.0.4; charset=utf-8"))
}

fn errors(page: &mut Page) {
    let sites = crate::errors::profiler::totals().into_iter().map(|(names, count)| {
        (
            MetricLabels::default().and("type", names.type_name).and("location", &names.location),
            count,
        )
    });
    page.metric("jfr_errors_total", "counter", "The errors at a marked site.");
    page.sums(sites);
}

fn recorder(page: &mut Page) {
    page.metric("jfr_events_lost_total", "counter", "Events that were committed, and not written.");
    page.sample(&MetricLabels::default(), jfr_core::events_lost());

    // A recording may be closed between `all` and `info`.
    let infos: Vec<_> = Recording::all().iter().filter_map(|it| it.info().ok()).collect();
    page.metric("jfr_recordings", "gauge", "The recordings in each state.");
    for state in [RecordingState::Delayed, RecordingState::Running, RecordingState::Stopped] {
        let count = infos.iter().filter(|info| info.state() == state).count();
        page.sample(&MetricLabels::default().and("state", &state.to_string()), count);
    }
    page.metric("jfr_recording_size_bytes", "gauge", "The data that recordings of a name hold.");
    page.sums(infos.iter().map(|info| (of_recording(info), info.size())));
    page.metric("jfr_recordings_in_trouble", "gauge", "The recordings that have had a failure.");
    page.sample(&MetricLabels::default(), infos.iter().filter(|it| it.trouble().is_some()).count());
}

/// A recording's labels. An unnamed one gets an empty name and not its id, which would make a new
/// series for each.
fn of_recording(info: &RecordingInfo) -> MetricLabels {
    let is_named = info.name() != info.id().to_string();
    MetricLabels::default().and("name", if is_named { info.name() } else { "" })
}
