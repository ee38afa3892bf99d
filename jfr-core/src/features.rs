//! The one place where features join the runtime, which knows none of them.

use std::sync::OnceLock;

static FEATURES: OnceLock<&[&dyn Feature]> = OnceLock::new();

/// Something that stands on the runtime, and declares its events as a user would.
pub trait Feature: Sync {
    /// Called once, before the first recording starts.
    fn install(&self) {}

    /// What `settings=profile` changes: pairs of `Type#setting` and a value.
    fn profile(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }
}

/// Makes these the features of the process, unless it has some.
pub fn install_features(features: &'static [&'static dyn Feature]) {
    FEATURES.get_or_init(|| {
        features.iter().for_each(|feature| feature.install());
        features
    });
}

pub(crate) fn all() -> &'static [&'static dyn Feature] {
    FEATURES.get().copied().unwrap_or_default()
}
