//! The flows that are run, and the ways to mark them.

use std::hint::black_box;
use std::pin::pin;
use std::sync::LazyLock;
use std::task::{Context, Waker};

use jfr::flow::{self, FlowExt};
use serde::{Deserialize, Serialize};
use tracing::{Instrument, info_span};

/// How far a sync block is below its flow.
pub const FRAMES: usize = 10;

static SIBLINGS: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..100).map(|number| format!("table {number}")).collect());

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// Five blocks, each at a site of its own.
    Five,
    /// A hundred blocks at one site, told apart by labels that were made at run time.
    Siblings,
    /// Five futures that are ready at their first poll.
    Async,
}

impl Shape {
    pub fn blocks(self) -> usize {
        if self == Self::Siblings { SIBLINGS.len() } else { 5 }
    }

    /// A function that runs it once.
    pub fn marked_with<M: Marks>(self) -> fn() {
        match self {
            Self::Five => five::<M>,
            Self::Siblings => siblings::<M>,
            Self::Async => five_futures::<M>,
        }
    }
}

pub trait Marks {
    fn flow(label: &str) -> impl Sized;
    fn block(label: &str) -> impl Sized;
    fn in_flow(future: impl Future, label: &str) -> impl Future;
    fn in_block(future: impl Future, label: &str) -> impl Future;
}

/// Implements [`Marks`] with one expression for each, inlined as if it stood at the place of use.
macro_rules! marks {
    ($name:ident, |$future:ident, $label:pat_param| $flow:expr, $block:expr, $in_flow:expr, $in_block:expr) => {
        pub struct $name;

        impl Marks for $name {
            #[inline(always)]
            fn flow($label: &str) -> impl Sized {
                $flow
            }

            #[inline(always)]
            #[track_caller]
            fn block($label: &str) -> impl Sized {
                $block
            }

            #[inline(always)]
            fn in_flow($future: impl Future, $label: &str) -> impl Future {
                $in_flow
            }

            #[inline(always)]
            #[track_caller]
            fn in_block($future: impl Future, $label: &str) -> impl Future {
                $in_block
            }
        }
    };
}

marks!(Unmarked, |future, _| {}, {}, future, future);
marks!(
    Blocks,
    |future, label| flow::begin(label),
    flow::block(label),
    future.in_flow(label),
    future.in_block(label)
);
marks!(
    Spans,
    |future, label| info_span!("flow", label).entered(),
    info_span!("block", label).entered(),
    future.instrument(info_span!("flow", label)),
    future.instrument(info_span!("block", label))
);

fn five<M: Marks>() {
    let _flow = M::flow("GET /cart");
    below(|| work_in(M::block("session")));
    below(|| work_in(M::block("cache")));
    below(|| work_in(M::block("query")));
    below(|| work_in(M::block("prices")));
    below(|| work_in(M::block("render")));
}

fn siblings<M: Marks>() {
    let _flow = M::flow("export");
    for label in &*SIBLINGS {
        below(|| work_in(M::block(label)));
    }
}

fn five_futures<M: Marks>() {
    let work = || async { black_box(()) };
    let request = async {
        M::in_block(work(), "session").await;
        M::in_block(work(), "cache").await;
        M::in_block(work(), "query").await;
        M::in_block(work(), "prices").await;
        M::in_block(work(), "render").await;
    };
    let request = pin!(M::in_flow(request, "GET /cart"));
    assert!(black_box(request).poll(&mut Context::from_waker(Waker::noop())).is_ready());
}

#[inline(always)]
fn work_in<Guard>(_guard: Guard) {
    black_box(());
}

/// Calls `bottom` in the last of the [`FRAMES`].
#[inline(always)]
fn below(bottom: impl Fn()) {
    descend(black_box(FRAMES), &bottom);
}

#[inline(never)]
fn descend(depth: usize, bottom: &impl Fn()) {
    if depth == 1 {
        bottom();
    } else {
        descend(depth - 1, bottom);
    }
    // Keeps the frame, which a tail call would not.
    black_box(());
}
