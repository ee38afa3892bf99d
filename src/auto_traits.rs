//! The auto traits of the public types, which a change to a private field could take away unnoticed.
//!
//! They are checked in every build, and not in a test, since they must be the same on each platform,
//! and for a library whether or not its user switches on `recorder`.

use std::future::Ready;
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::flow;

const fn plain<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
const fn local<T: Unpin + UnwindSafe + RefUnwindSafe>() {}

macro_rules! are {
    ($bounds:ident: $($ty:ty),+) => {
        const _: () = { $($bounds::<$ty>();)+ };
    };
}

are!(plain: crate::EventType, crate::FieldDescriptor, crate::SourceLocation, crate::PeriodicHook);
are!(plain: crate::Scope, crate::Scoped<Ready<()>>, flow::Handle, flow::InFlow<Ready<()>>);
are!(local: flow::Flow, flow::Block);

#[expect(dead_code, reason = "it only has to compile")]
fn timed<E: crate::Event + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {
    plain::<(crate::Timed<E>, crate::Timer<*const E>)>();
}

#[cfg(feature = "recorder")]
mod recorder {
    use super::{flow, plain};
    use crate::{dynamic, read};

    const fn shared<T: Send + Sync + Unpin>() {}
    const fn movable<T: Send + Unpin>() {}

    are!(plain: crate::Config, crate::RecordingBuilder, crate::Dump, crate::TypeUsage, crate::Missed);
    are!(plain: crate::Recording);
    are!(shared: crate::Error, crate::RecordingInfo, crate::Dumped, crate::Subscription);
    are!(movable: crate::SubscriptionBuilder);
    are!(plain: flow::Capture, flow::Snapshot, flow::FlowStats, flow::BlockStats, flow::Overflow);
    are!(plain: dynamic::Type, dynamic::TypeBuilder, dynamic::Timer, dynamic::Field);
    are!(shared: read::Error, read::Chunk, read::Event, read::Events, read::Value<'_>);
    are!(shared: read::Thread<'_>, read::StackTrace<'_>, read::Frame<'_>);
    are!(movable: read::Reader, read::Chunks, read::InTimeOrder, read::Follower);

    #[cfg(feature = "http")]
    are!(shared: crate::http::Service, crate::http::Server, crate::http::FlowLayer);
    #[cfg(feature = "http")]
    are!(movable: crate::http::Body, crate::http::ResponseFuture);
    #[cfg(feature = "tracing")]
    are!(plain: crate::tracing::Layer);
}
