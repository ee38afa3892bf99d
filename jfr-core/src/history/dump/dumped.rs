//! What a dump has written.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jfr_annotations::When;

use crate::base::Error;

/// What a dump has written.
#[derive(Clone, Debug)]
pub struct Dumped {
    pub(super) path: Option<PathBuf>,
    pub(super) size: u64,
    covered: [SystemTime; 2],
    shortfall: Option<String>,
    trouble: Option<Error>,
}

impl Dumped {
    pub(super) fn new(
        (begin, end): (Option<SystemTime>, Option<SystemTime>),
        covered: [SystemTime; 2],
        trouble: Option<Error>,
    ) -> Self {
        let is_short =
            begin.is_some_and(|it| it < covered[0]) || end.is_some_and(|it| it > covered[1]);
        let shortfall = is_short.then(|| {
            let [from, to] = covered.map(When::format_utc);
            format!("The dump covers less than was asked: only from {from} until {to}.")
        });
        let mut dumped = Self { path: None, size: 0, covered, shortfall, trouble: None };
        if let Some(error) = trouble {
            dumped.note(error);
        }
        dumped
    }

    pub(super) fn note(&mut self, trouble: Error) {
        self.trouble.get_or_insert_with(|| trouble.for_recording());
    }

    /// The file's absolute path, unless the dump went to a writer.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Its size in bytes.
    #[must_use]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The start of the time that it covers.
    #[must_use]
    pub fn begin(&self) -> SystemTime {
        self.covered[0]
    }

    /// The end of the time that it covers.
    #[must_use]
    pub fn end(&self) -> SystemTime {
        self.covered[1]
    }

    /// If the dump covers less time than was asked for, a sentence that says which time it covers.
    #[must_use]
    pub fn shortfall(&self) -> Option<&str> {
        self.shortfall.as_deref()
    }

    /// Why events are missing, if the repository has failed. The dump holds what could be saved.
    #[must_use]
    pub fn trouble(&self) -> Option<&Error> {
        self.trouble.as_ref()
    }
}
