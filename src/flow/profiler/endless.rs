//! When a run is taken to be endless, such as one around a connection's loop or a leaked one.
//!
//! A flow inside a run is a block of it, and blocks count only when their run ends. So a run takes
//! flows only up to a limit. Later ones count on their own, and each snapshot that has such flows
//! reports the run as endless. The run itself stays open, and counts as usual if it does end.

use std::time::Duration;

use super::ledger::{self, SinkPeriod};
use super::run::FlowRun;
use super::tree::ROOT;
use crate::flow::scopes::InnerFlows;

/// How long after its start a run takes flows as its blocks.
pub(super) const LONGEST_INTAKE: Duration = Duration::from_secs(10);

/// What a run knows of the flows that have begun inside it.
#[derive(Debug, Default)]
pub(super) struct Intake {
    flows: InnerFlows,
    /// Once the run is past the limit: the period in which it was last reported as endless.
    named_in: Option<SinkPeriod>,
}

impl Intake {
    /// Counts a flow, and says whether the run still takes it. `too_deep` is how many marks past
    /// the limit of depth are open. Those are left out, since a deep recursion is no loop.
    fn takes(&mut self, age: Duration, too_deep: u32) -> bool {
        let is_within_limit = self.flows.add(too_deep);
        is_within_limit && self.named_in.is_none() && age <= LONGEST_INTAKE
    }
}

impl FlowRun {
    /// Whether a flow that begins now is a block of this run. If not, the run is reported as endless.
    pub(super) fn takes_flow(&mut self, too_deep: u32) -> bool {
        let Some((start, _)) = self.began else { return false };
        let nanos = (jfr_core::ticks() - start.ticks()) as f64 * jfr_core::nanos_per_tick();
        if self.intake.takes(Duration::from_nanos(nanos as u64), too_deep) {
            return true;
        }
        if self.intake.named_in != Some(SinkPeriod::current()) {
            let period = ledger::note_endless(&self.tree[ROOT], self.intake.named_in);
            self.intake.named_in = Some(period);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_takes_no_flow_after_ten_seconds_however_few_it_has() {
        let mut intake = Intake::default();
        assert!(intake.takes(Duration::from_millis(9_999), 0));
        assert!(!intake.takes(Duration::from_millis(10_001), 0));
    }
}
