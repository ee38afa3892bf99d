//! Walks the stack with cached unwind rules, and reports the premises that the result depends on.

use std::io;

use super::check::{Premises, SlotCheck};
use super::live_stack::LiveStack;
use super::modules::{ModuleFinder, Validity};
use super::rule::UnwindRule;
use super::word_map::WordMap;
use super::{Registers, arch};
use crate::stack::hash::mix;

/// Past this many return addresses, the rules of further ones are read anew each time.
const CACHED_RULES: usize = 1 << 16;

/// A fact that a walk relied on. Two walks from one call site with equal premises find equal stacks.
#[derive(Clone, Copy)]
pub(super) enum Premise {
    /// The slot holds this return address.
    ReturnAddress { slot: usize, address: usize },
    /// The slot holds a pointer to the slot `target`.
    FramePointer { slot: usize, target: usize },
    /// The address is in a library, which could be unloaded, that has this fingerprint.
    Library { address: usize, fingerprint: u64 },
    /// Something that cannot be checked again.
    Unverifiable,
}

pub(super) struct Walker {
    pub(super) modules: ModuleFinder,
    rules: WordMap<{ 2 * CACHED_RULES }>,
}

impl Walker {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { modules: ModuleFinder::new(), rules: WordMap::new()? })
    }

    /// Whether the program was linked with an index to its unwind tables.
    pub(super) fn can_walk(&self) -> bool {
        #[expect(unsafe_code)]
        // SAFETY: This code is running, so its module is loaded.
        let own_module = unsafe { self.modules.find(Registers::here().ip) };
        own_module.is_some_and(|(module, _)| module.eh_frame_hdr().is_some())
    }

    /// Repeats a walk of `depth` frames that has just been made, and passes its checks to `keep`. The
    /// rules are cached by then, so this is cheap, and the first walk needs no buffer for the checks.
    pub(super) fn repeat(
        &self,
        start: &Registers,
        stack: LiveStack,
        depth: usize,
        keep: &mut dyn FnMut(SlotCheck),
    ) {
        let mut again = Premises::default();
        let rely_on = |premise| {
            if let Some(check) = again.add(premise) {
                keep(check);
            }
        };
        for _frame in self.frames(start, stack, rely_on).take(depth) {}
    }

    /// The return addresses from `start` outwards, for as long as they are certain.
    #[inline]
    pub(super) fn frames(
        &self,
        start: &Registers,
        stack: LiveStack,
        mut rely_on: impl FnMut(Premise),
    ) -> impl Iterator<Item = usize> {
        // `sp` and `fp` are numbers of slots. `fp` is the slot in which the frame pointer is saved,
        // which is read only if a rule needs it.
        let mut fp = stack.slot_at((&raw const start.fp).expose_provenance());
        let mut sp = 0;
        let first_fp = start.fp;

        let mut step = move |address: usize| {
            if sp >= stack.len() {
                return None;
            }
            let rule = match self.rules.get(address as u64) {
                Some(rule) => UnwindRule(rule),
                #[expect(unsafe_code)]
                // SAFETY: The address is the call site's, or one that the walk has found on this
                // thread's stack. Either frame is live.
                None => unsafe { self.uncached_rule(address, &mut rely_on) },
            };
            if rule.frame_size() == 0 {
                return None;
            }

            let mut base = sp;
            if rule.is_from_fp() {
                let target = stack.slot_at(fp.map_or(Some(first_fp), |slot| stack.get(slot))?);
                rely_on(match (fp, target) {
                    (Some(slot), Some(target)) => Premise::FramePointer { slot, target },
                    _ => Premise::Unverifiable,
                });
                base = target.filter(|&target| target >= sp)?;
            }
            sp = base + rule.frame_size();
            if rule.saved_fp() != 0 {
                fp = Some(sp.checked_sub(rule.saved_fp())?);
            }

            let slot = sp.checked_sub(rule.return_address())?;
            let address = arch::return_address(stack.get(slot)?);
            rely_on(Premise::ReturnAddress { slot, address });
            (address != 0).then_some(address)
        };

        let first = start.ip;
        let mut last = None;
        std::iter::from_fn(move || {
            last = Some(last.map_or(Some(first), &mut step)?);
            last
        })
    }

    /// The rule for an address that is new, or in a library that could be unloaded.
    ///
    /// # Safety
    ///
    /// The address must be that of a frame on this thread's stack.
    #[cold]
    #[expect(unsafe_code)]
    unsafe fn uncached_rule(
        &self,
        return_address: usize,
        rely_on: &mut dyn FnMut(Premise),
    ) -> UnwindRule {
        // A call that never returns may be the last instruction of its function.
        let address = return_address - 1;
        // SAFETY: The frame keeps its module loaded.
        let Some((module, validity)) = (unsafe { self.modules.find(address) }) else {
            return UnwindRule::STOP;
        };
        let key = match validity {
            Validity::Permanent => return_address as u64,
            Validity::While(fingerprint) => {
                rely_on(Premise::Library { address, fingerprint });
                // No code has an address with the top bit set.
                mix(fingerprint, address as u64) | 1 << 63
            }
            Validity::Unknown => {
                rely_on(Premise::Unverifiable);
                return UnwindRule::read(&module, address);
            }
        };
        self.rules.get(key).map(UnwindRule).unwrap_or_else(|| {
            let rule = UnwindRule::read(&module, address);
            self.rules.set(key, rule.0);
            rule
        })
    }
}
