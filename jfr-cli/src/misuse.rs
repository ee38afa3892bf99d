//! A mistake on the command line that shows only beside the recording.

use std::{error, fmt};

/// Ends the command with exit code 2, as the mistakes do that clap finds.
#[derive(Debug)]
pub(crate) struct Misuse(pub(crate) String);

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for Misuse {}
