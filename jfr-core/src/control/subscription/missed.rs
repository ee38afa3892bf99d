//! What a subscriber is told of the events that it did not get.

use std::fmt;

/// The events that a subscription has missed since it was last told.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Missed {
    /// Events of its types that were let go because it had fallen too far behind, or could not be
    /// read back.
    ///
    /// This includes those under its own threshold that a recording or another subscription asked for.
    pub skipped: u64,
    /// Events on which its callback panicked.
    pub panicked: u64,
    /// Events of any type that the recorder lost, and so nobody got.
    pub lost: u64,
}

impl fmt::Display for Missed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { skipped, panicked, lost } = self;
        write!(f, "missed events: {skipped} skipped, {panicked} panicked, {lost} lost")
    }
}
