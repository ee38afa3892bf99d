//! The ways of committing an event that are measured.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Case {
    Disabled,
    Instant,
    BeginCommit,
    BelowThreshold,
    RepeatedStack,
    RandomStacks,
    FunctionDisabled,
    Function,
    ThrottledInstant,
    ThrottledBeginCommit,
}

impl Case {
    pub fn label(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Instant => "instant",
            Self::BeginCommit => "begin and commit",
            Self::BelowThreshold => "below the threshold",
            Self::RepeatedStack => "a repeated 20-frame stack",
            Self::RandomStacks => "64 20-frame stacks at random",
            Self::FunctionDisabled => "a function, disabled",
            Self::Function => "a function with two fields",
            Self::ThrottledInstant => "instant, throttled",
            Self::ThrottledBeginCommit => "begin and commit, throttled",
        }
    }

    pub fn is_disabled(self) -> bool {
        matches!(self, Self::Disabled | Self::FunctionDisabled)
    }

    pub fn is_throttled(self) -> bool {
        matches!(self, Self::ThrottledInstant | Self::ThrottledBeginCommit)
    }

    /// Whether all events should reach the output.
    pub fn is_recorded(self) -> bool {
        !self.is_disabled() && !self.is_throttled() && self != Self::BelowThreshold
    }

    /// How many events one run commits, unless its time is up first.
    pub fn events(self) -> u64 {
        match self {
            _ if self.is_disabled() => 200_000_000,
            // More than any recorder's buffers hold, so the writer has to keep up.
            _ => 5_000_000,
        }
    }

    /// How many events lie between two looks at the time: enough that looking costs nothing.
    pub fn batch(self) -> u64 {
        if self.is_disabled() { 100_000 } else { 5_000 }
    }

    /// The event type's settings, which `jfr` and the JDK spell alike.
    pub fn settings(self) -> [(&'static str, &'static str); 4] {
        let flag = |on| if on { "true" } else { "false" };
        [
            ("enabled", flag(!self.is_disabled())),
            ("threshold", if self == Self::BelowThreshold { "10 s" } else { "0 ns" }),
            ("stackTrace", flag(matches!(self, Self::RepeatedStack | Self::RandomStacks))),
            ("throttle", if self.is_throttled() { "100/s" } else { "off" }),
        ]
    }
}
