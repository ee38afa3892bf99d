//! What every event says besides its type and its own fields.

use jfr_format::varint::Packed;
use jfr_format::write::EventHead;

use super::span::Span;
use crate::stack::StackId;
use crate::thread::ThreadIdentity;

/// When an event happened, in which scope, on which thread and with which stack.
///
/// [`TypeSlot::write`](super::slot::TypeSlot::write) makes an event of a head and fields.
#[derive(Clone, Copy, Debug)]
pub struct Head<'a> {
    /// The event's start, its length and its scope.
    pub span: &'a Span,
    /// The thread that the event is about, or `None` for the thread that writes it.
    pub thread: Option<&'a ThreadIdentity>,
    /// A stack from [`take_stack`](super::buffer::take_stack). The table of stacks forgets old ones
    /// after it has filled up twice, and the event then has no stack.
    pub stack: Option<StackId>,
}

impl Head<'_> {
    /// The head as the encoder takes it, for the thread with this key.
    #[inline(always)]
    pub(super) fn packed(self, type_id: Packed, thread_key: Packed) -> EventHead {
        EventHead {
            type_id,
            start: self.span.start.time.0,
            duration: self.span.length,
            thread: thread_key,
            stack: Packed::new(self.stack.map_or(0, StackId::get)),
            scope: self.span.start.scope,
        }
    }
}
