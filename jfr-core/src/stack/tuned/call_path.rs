//! Finds call paths in the way of stack traces, on a stack that is cut off at the anchor.

use std::num::NonZeroU64;

use super::check::Premises;
use super::live_stack::LiveStack;
use super::memo::Subject;
use super::{Unwinder, rule};
use crate::stack::CallSite;
use crate::stack::paths::{Anchor, CallPath, MAX_PATH_FRAMES, PathFrame};

impl Unwinder {
    /// The functions between `site` and `anchor`. The anchor must be in a caller of the site.
    #[inline]
    pub(in crate::stack) fn call_path(&self, site: &CallSite, anchor: Anchor) -> CallPath {
        self.recall_path(site, anchor).unwrap_or_else(|| self.walk_path(site, anchor))
    }

    #[inline]
    fn recall_path(&self, site: &CallSite, anchor: Anchor) -> Option<CallPath> {
        let start = &site.registers;
        let stack = LiveStack::known(start.sp)?.up_to(anchor.0);
        let id =
            self.memo.as_ref()?.recall(Subject::CallPath, start, stack, &self.walker.modules)?;
        Some(CallPath(id.get()))
    }

    #[cold]
    #[inline(never)]
    fn walk_path(&self, site: &CallSite, anchor: Anchor) -> CallPath {
        crate::stack::work::count_walk();
        let start = &site.registers;
        let stack = LiveStack::find(start.sp).map(|stack| stack.up_to(anchor.0));
        // A coroutine's own stack has no known end, and so no slots.
        let Some(stack) = stack.filter(|stack| stack.len() > 0) else { return CallPath::EMPTY };

        let mut premises = Premises::default();
        let mut addresses = [0; MAX_PATH_FRAMES + 1];
        let len = super::fill(
            &mut addresses,
            self.walker.frames(start, stack, |premise| premises.note(premise)),
        );
        // The last frame is that of the anchor's function, which is no part of the path.
        let addresses = &addresses[..len - 1];

        let mut calls = [PathFrame::default(); MAX_PATH_FRAMES];
        for (call, &return_address) in calls.iter_mut().zip(addresses) {
            let address = return_address - 1;
            #[expect(unsafe_code)]
            // SAFETY: The walk has just found this frame on the thread's stack.
            let module = unsafe { self.walker.modules.find(address) };
            let function = module.and_then(|(module, _)| rule::function_start(&module, address));
            *call = PathFrame { function: function.unwrap_or(return_address), return_address };
        }
        let path = CallPath::of(&calls[..addresses.len()]);

        if let Some(id) = NonZeroU64::new(path.0)
            && let Some(memo) = &self.memo
        {
            memo.remember(Subject::CallPath, start, stack, id, &premises, |keep| {
                self.walker.repeat(start, stack, MAX_PATH_FRAMES + 1, keep);
            });
        }
        path
    }
}
