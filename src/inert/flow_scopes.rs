//! The scopes of flows, of which there are none.

use crate::Scope;

#[inline(always)]
pub(crate) fn for_new_run() -> Scope {
    Scope::new()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct InnerFlows;

impl InnerFlows {
    pub(crate) const OF_NEW_RUN: Self = Self;

    #[inline(always)]
    pub(crate) fn current() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn install(self) -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn add_to_current() -> bool {
        true
    }
}
