//! The features that stand on the runtime.

use crate::process::ProcessEvents;

/// Makes them known to it. Whatever starts a recording calls this first.
pub(crate) fn install() {
    jfr_core::install_features(&[&ProcessEvents]);
}
