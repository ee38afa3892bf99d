//! The recorders that are compared, each driven in its own quickest way.

mod bridge;
mod dial9;
mod fastrace;
mod floor;
pub mod jdk;
pub mod jfr;
mod tracing;

use std::path::Path;

use anyhow::Result;

pub use self::bridge::Bridge;
pub use self::dial9::Dial9;
pub use self::floor::Floor;
pub use self::jfr::Jfr;
pub use self::tracing::{Json, Silent};
use crate::case::Case;
use crate::child;
use crate::job::{Job, Timing};
use crate::output::Output;

/// Every recorder, in the order of the tables.
pub fn all() -> Vec<Contender> {
    vec![
        Contender::of::<Floor>(),
        Contender::of::<Jfr>(),
        jdk::contender(),
        Contender::of::<Dial9>(),
        Contender::of::<fastrace::Fastrace>(),
        Contender::of::<Silent>(),
        Contender::of::<Json>(),
        Contender::of::<Bridge>(),
    ]
}

/// Commits the given number of events on this thread.
///
/// What commits one event is `#[inline(always)]`, as if it were written in the loop.
pub type Batch<R> = fn(&R, u64);

/// A recorder written in Rust. A process starts only one, so it may set global state.
pub trait Recorder: Sized + Sync + 'static {
    /// Its name on the command line.
    const NAME: &str;
    /// Its name in a table.
    const LABEL: &str;
    /// The cases that it has a feature for.
    const CASES: &[(Case, Batch<Self>)];

    fn start(case: Case, folder: &Path) -> Result<Self>;

    /// Waits for the background work that the warm-up caused, so that it is not timed.
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Returns when the output is complete.
    fn finish(self) -> Result<()> {
        Ok(())
    }

    /// Reads the output back, in the parent process. `None` if it keeps nothing by design.
    fn count(_folder: &Path) -> Result<Option<Output>> {
        Ok(None)
    }
}

/// A recorder in any language, as the harness sees it.
pub struct Contender {
    pub name: &'static str,
    pub label: &'static str,
    pub cases: Vec<Case>,
    pub launch: Launch,
    pub count: fn(&Path) -> Result<Option<Output>>,
}

pub enum Launch {
    /// This program starts again, and calls the function.
    Rust(fn(&Job) -> Result<Timing>),
    Java,
}

impl Contender {
    pub fn of<R: Recorder>() -> Self {
        Self {
            name: R::NAME,
            label: R::LABEL,
            cases: R::CASES.iter().map(|(case, _)| *case).collect(),
            launch: Launch::Rust(child::measure::<R>),
            count: R::count,
        }
    }
}
