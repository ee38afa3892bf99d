//! What is kept of a span from its creation to its close.

use jfr_core::{CallSite, Start};
use tracing_core::span::Attributes;
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use super::site::TracingSite;
use super::sites;
use super::values::CopiedValues;
use crate::Scope;
use crate::scope::Entered;

pub(super) struct OpenSpan {
    /// A span has a scope even while its type is disabled, for the events inside it.
    pub(super) scope: Scope,
    event: Option<SpanEvent>,
}

struct SpanEvent {
    site: &'static TracingSite,
    start: Start,
    values: CopiedValues,
    busy_ticks: i64,
}

pub(super) fn scope_of<'a>(span: &SpanRef<'a, impl LookupSpan<'a>>) -> Option<Scope> {
    span.extensions().get::<OpenSpan>().map(|open| open.scope)
}

impl OpenSpan {
    pub(super) fn new(scope: Scope, attributes: &Attributes<'_>) -> Self {
        let _entered = Entered::new(scope);
        let event = sites::of_span(attributes).filter(|site| site.ty.is_enabled()).map(|site| {
            let mut values = CopiedValues::new(site.len());
            attributes.record(&mut values);
            SpanEvent { site, start: Start::now(), values, busy_ticks: 0 }
        });
        Self { scope, event }
    }

    /// The span's call site, if the span may become an event.
    pub(super) fn site(&self) -> Option<&'static TracingSite> {
        self.event.as_ref().map(|event| event.site)
    }

    pub(super) fn update(&mut self, newer: CopiedValues) {
        if let Some(event) = &mut self.event {
            event.values.update(newer);
        }
    }

    pub(super) fn add_busy(&mut self, ticks: i64) {
        if let Some(event) = &mut self.event {
            event.busy_ticks = event.busy_ticks.saturating_add(ticks);
        }
    }

    pub(super) fn close(self) {
        let Some(SpanEvent { site, start, values, busy_ticks }) = self.event else { return };
        // The scope may belong to a test's capture, which then gets the event.
        let _entered = Entered::new(self.scope);
        let span = start.until_now();
        if site.ty.slot().keeps(span) {
            let busy = (busy_ticks as f64 * jfr_core::nanos_per_tick()) as i64;
            site.write(Some(&span), &CallSite::here(), &values, Some(busy));
        }
    }
}
