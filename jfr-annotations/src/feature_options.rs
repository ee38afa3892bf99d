//! The options of a recording that belong to features. The recorder passes them on unread.
//!
//! They are declared in this crate, and not beside their features, because `rjfr` checks them too.

use crate::quantity::parse_flag;
use crate::{Flows, Invalid};

/// What one recording asks of each feature.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FeatureOptions {
    /// The options of the flow profiler.
    pub flow: FlowOptions,
}

impl FeatureOptions {
    /// The keys of all features.
    pub(crate) const KEYS: &[&str] = FlowOptions::KEYS;

    /// Gives an option to the feature that owns `key`. Returns whether there is such a feature.
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<bool, Invalid> {
        self.flow.set(key, value)
    }
}

/// What one recording asks of the flow profiler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlowOptions {
    /// Whether flows are monitored while the recording runs.
    pub monitoring: Flows,
    /// Whether stacks tell blocks apart, from the start of the recording on.
    pub uses_stacks: Option<bool>,
}

impl FlowOptions {
    const KEYS: &[&str] = &["flows", "flowstacks"];

    fn set(&mut self, key: &str, value: &str) -> Result<bool, Invalid> {
        match key {
            "flows" => self.monitoring = value.parse()?,
            "flowstacks" => self.uses_stacks = Some(parse_flag(value)?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
