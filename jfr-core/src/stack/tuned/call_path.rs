//! Finds call paths as the unwinder finds stacks, on a stack that is cut off at the anchor.

use super::check::Premises;
use super::live_stack::LiveStack;
use super::memo::Memo;
use super::rule;
use super::walker::Walker;
use crate::base::config::budget::Tables;
use crate::stack::paths::{Anchor, Call, CallPath, LONGEST};
use crate::stack::{CallSite, StackId};

pub(in crate::stack) struct PathFinder {
    memo: Memo,
    walker: Walker,
}

impl PathFinder {
    pub(in crate::stack) fn new() -> Option<Self> {
        if Tables::affordable() == Tables::Compact {
            return None;
        }
        Some(Self { walker: Walker::new().ok().filter(Walker::can_walk)?, memo: Memo::new().ok()? })
    }

    /// The anchor is above the site.
    #[inline]
    pub(in crate::stack) fn find(&self, site: &CallSite, anchor: Anchor) -> CallPath {
        let stack = LiveStack::known(site.registers.sp).map(|stack| stack.up_to(anchor.0));
        match stack.and_then(|stack| self.memo.recall(&site.registers, stack, &self.walker.modules))
        {
            Some(id) => CallPath(id.get()),
            None => self.walk(site, anchor),
        }
    }

    #[cold]
    #[inline(never)]
    fn walk(&self, site: &CallSite, anchor: Anchor) -> CallPath {
        crate::stack::work::count_walk();
        let start = &site.registers;
        let stack = LiveStack::find(start.sp).map(|stack| stack.up_to(anchor.0));
        // A coroutine's own stack has no known end.
        let Some(stack) = stack.filter(|stack| stack.len() > 0) else { return CallPath::EMPTY };
        let (mut calls, mut premises) = ([Call::default(); LONGEST + 1], Premises::default());
        let frames = self.walker.frames(start, stack, |premise| _ = premises.add(premise));
        let found = calls.iter_mut().zip(frames).map(|(call, at)| call.return_address = at).count();
        // The last is in the anchor's function.
        let calls = &mut calls[..found - 1];
        for call in &mut *calls {
            #[expect(unsafe_code)]
            // SAFETY: The walk has just found this frame on the thread's stack.
            let module = unsafe { self.walker.modules.find(call.return_address - 1) };
            let function =
                module.and_then(|(it, _)| rule::function_start(&it, call.return_address - 1));
            call.function = function.unwrap_or(call.return_address);
        }
        let path = CallPath::of(calls);
        if let Some(id) = StackId::new(path.0) {
            self.memo.remember(start, stack, id, &premises, |keep| {
                self.walker.repeat(start, stack, LONGEST + 1, keep);
            });
        }
        path
    }
}
