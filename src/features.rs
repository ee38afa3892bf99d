//! The features that stand on the runtime.

use crate::errors::profiler::ErrorProfiler;
use crate::flow::profiler::FlowProfiler;
use crate::process::ProcessEvents;

/// Makes them known to it. Whatever starts a recording calls this first.
pub(crate) fn install() {
    jfr_core::install_features(&[
        &ProcessEvents,
        &ErrorProfiler,
        &FlowProfiler,
        #[cfg(feature = "tracing")]
        &crate::tracing::TracingFeature,
    ]);
}

/// Lets them follow a start, change or stop that this thread has made, so that it holds for the
/// very next event. This may run user code.
pub(crate) fn follow_settings() {
    #[cfg(feature = "tracing")]
    crate::tracing::interest::update();
}
