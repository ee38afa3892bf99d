//! Whether a flow that begins is a run of its own, or a block of the run around it.

use super::scopes::Room;
use super::{Kind, Labels, Site, profiler};
use crate::runtime::CallSite;

/// What a flow's mark begins on this thread now. Only a guard has a `call`.
#[inline(always)]
pub(super) fn kind_of_flow(site: Site, labels: &dyn Labels, call: Option<&CallSite>) -> Kind {
    let had_room = Room::take_one();
    let is_inner = if profiler::is_on() { profiler::admit(site, labels, call) } else { had_room };
    if is_inner { Kind::Block } else { Kind::Flow }
}

/// Gives the thread the room of a run until it is dropped.
#[derive(Debug)]
pub(super) struct InRoom {
    outer: Room,
}

impl InRoom {
    #[inline]
    pub(super) fn new(room: Room) -> Self {
        Self { outer: room.install() }
    }
}

impl Drop for InRoom {
    #[inline]
    fn drop(&mut self) {
        self.outer.install();
    }
}
