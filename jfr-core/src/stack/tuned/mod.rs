//! The fast way to capture a stack on Linux: cached `.eh_frame` rules, behind a memo.
//!
//! It needs no frame pointers, and reads nothing but the thread's own stack. Where it cannot be
//! sure of the next frame, the stack ends.

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod arch;
mod call_path;
mod check;
mod live_stack;
mod memo;
mod modules;
mod registers;
mod rule;
mod walker;
mod word_map;

use std::io;

pub(super) use self::call_path::PathFinder;
use self::check::Premises;
use self::live_stack::LiveStack;
use self::memo::Memo;
pub(super) use self::registers::Registers;
use self::walker::Walker;
use super::table::{Table, Walked};
use super::{CallSite, Captured, StackId, buffer, portable};
use crate::base::config::budget::Tables;

pub(super) struct Unwinder {
    /// There is none when address space is short.
    memo: Option<Memo>,
    walker: Walker,
    depth: usize,
}

impl Unwinder {
    /// Gives `None` if the program was linked without an index to its unwind tables.
    pub(super) fn new(depth: usize) -> io::Result<Option<Self>> {
        let walker = Walker::new()?;
        if !walker.can_walk() {
            return Ok(None);
        }
        let has_memo = Tables::affordable() == Tables::Full;
        let memo = has_memo.then(Memo::new).transpose()?;
        Ok(Some(Self { memo, walker, depth }))
    }

    /// The stack's id, if that can be had without a walk.
    #[inline]
    pub(super) fn recall(&self, start: &Registers, table: &Table) -> Option<StackId> {
        let memo = self.memo.as_ref()?;
        let id = memo.recall(start, LiveStack::known(start.sp)?, &self.walker.modules)?;
        table.is_current(id).then_some(id)
    }

    /// Walks and interns the stack, so that it can be recalled the next time.
    pub(super) fn capture(&self, site: &CallSite, table: &Table) -> Captured {
        let start = &site.registers;
        let Some(stack) = LiveStack::find(start.sp) else {
            return portable::capture(site, table, self.depth);
        };
        // A thread's first capture comes here only to learn its bounds.
        if let Some(id) = self.recall(start, table) {
            return Captured::Stack(id);
        }

        let mut premises = Premises::default();
        let captured = buffer::intern(table, self.depth, |buffer| {
            premises = Premises::default();
            let mut frames = self.walker.frames(start, stack, |premise| _ = premises.add(premise));
            let len = buffer.iter_mut().zip(&mut frames).map(|(to, from)| *to = from).count();
            let truncated = len == buffer.len() && frames.next().is_some();
            Walked { addresses: &buffer[..len], truncated }
        });

        if let Captured::Stack(id) = captured
            && stack.len() > 0
            && let Some(memo) = &self.memo
        {
            memo.remember(start, stack, id, &premises, |keep| {
                self.walker.repeat(start, stack, self.depth + 1, keep);
            });
        }
        captured
    }
}

#[cfg(test)]
mod tests;
