//! The features that stand on the runtime.

use std::time::Duration;

use jfr_core::Process;

use crate::Event;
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
        &crate::tracing::LateTypes,
    ]);
}

/// Adds a periodic hook for good, whose events a flood of the program's own cannot crowd out.
pub(crate) fn add_hook<E: Event>(mut hook: impl FnMut() + Send + 'static) {
    // It may hold files and facts of this process. A child of `fork` adds its own.
    let owner = Process::current();
    E::periodic(move || {
        if owner.is_current() {
            jfr_core::patiently(Duration::from_secs(2), &mut hook);
        }
    })
    .detach();
}
