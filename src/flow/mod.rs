//! A profiler of time by request path.
//!
//! A *flow* is one path through marked *blocks*, from the start of a request or job to its end. A
//! cache hit and a miss are two flows, each with its own statistics. While the profiler is off,
//! marks cost next to nothing.
//!
//! ```
//! use jfr::flow::{self, FlowExt};
//!
//! fn get(route: &str) {
//!     let _flow = flow::begin(["GET", route]);
//!     let block = flow::block("query");
//!     block.end_with("failure");
//! }
//!
//! # async fn fetch() {}
//! async fn check_out() {
//!     async { fetch().in_block("fetch").await }.in_flow("checkout").await;
//! }
//! ```
//!
//! `#[jfr::instrument(flow)]` and `#[jfr::instrument(block)]` mark a whole function.

pub(crate) mod future;
pub(crate) mod guard;
mod handle;
pub(crate) mod labels;
mod nesting;
#[cfg(feature = "recorder")]
pub(crate) mod profiler;
#[cfg(feature = "recorder")]
mod scopes;
#[cfg(feature = "recorder")]
mod snapshot;
#[cfg(feature = "recorder")]
mod switch;

pub use self::future::{FlowExt, InFlow};
pub use self::guard::{Block, Flow, begin, block, end_label};
pub use self::handle::{Handle, current};
pub use self::labels::Labels;
#[cfg(feature = "recorder")]
pub use self::{
    snapshot::{BlockStats, FlowStats, Overflow, Snapshot, Times},
    switch::{Capture, snapshot, start_monitoring, stop_monitoring, use_stacks},
};
#[cfg(not(feature = "recorder"))]
use crate::inert::{flow_profiler as profiler, flow_scopes as scopes};

/// A place in the source.
pub(crate) type Site = &'static std::panic::Location<'static>;

/// What a mark begins: a run of a flow, or a block of the run that the thread is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MarkKind {
    Flow,
    Block,
}
