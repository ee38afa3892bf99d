//! What is kept of a span from its creation to its close.

use jfr_core::{CallSite, Start};
use tracing_core::span::Attributes;
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use super::site::Site;
use super::sites;
use super::values::Values;
use crate::Scope;
use crate::scope::Entered;

pub(super) struct OpenSpan {
    /// A span has one even while its type is disabled, for the sake of the events inside it.
    pub(super) scope: Scope,
    event: Option<Begun>,
}

struct Begun {
    site: &'static Site,
    start: Start,
    values: Values,
    busy_ticks: i64,
}

pub(super) fn scope_of<'a>(span: &SpanRef<'a, impl LookupSpan<'a>>) -> Option<Scope> {
    span.extensions().get::<OpenSpan>().map(|open| open.scope)
}

impl OpenSpan {
    pub(super) fn new(scope: Scope, attributes: &Attributes<'_>) -> Self {
        let _entered = Entered::new(scope);
        let event = sites::of_span(attributes).filter(|site| site.of.is_enabled()).map(|site| {
            let mut values = Values::new(site.len());
            attributes.record(&mut values);
            Begun { site, start: Start::now(), values, busy_ticks: 0 }
        });
        Self { scope, event }
    }

    /// Its call site, if it may become an event.
    pub(super) fn site(&self) -> Option<&'static Site> {
        self.event.as_ref().map(|event| event.site)
    }

    pub(super) fn update(&mut self, newer: Values) {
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
        let Some(Begun { site, start, values, busy_ticks }) = self.event else { return };
        // For the capture that the scope may carry.
        let _entered = Entered::new(self.scope);
        let span = start.until_now();
        if site.of.slot().keeps(span) {
            let busy = (busy_ticks as f64 * jfr_core::nanos_per_tick()) as i64;
            site.write(Some(&span), &CallSite::here(), &values, Some(busy));
        }
    }
}
