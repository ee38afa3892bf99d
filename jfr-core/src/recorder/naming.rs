//! Has return addresses named on a thread of their own, so that draining never waits for that.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{mem, thread};

use jfr_format::write::{FrameRef, Methods, Pools};

use crate::names::{self, FrameNames, Named, Namer};
use crate::stack::{AddressHash, StackId, Trace};

/// Debug info is given back after this long without a new address.
const IDLE: Duration = Duration::from_secs(2);

/// The functions at one address, each with whether it is the recorder's own code.
type Frames = Box<[(FrameRef, bool)]>;

type Answers = Vec<(usize, Named)>;

/// The frames of every address that has been in a stack.
pub(super) struct Naming {
    detail: FrameNames,
    methods: Methods,
    /// `None` while the namer is at it.
    frames: HashMap<usize, Option<Frames>, AddressHash>,
    /// Addresses in code that can be unloaded.
    changeable: Vec<usize>,
    to_ask: Vec<usize>,
    namer: Option<(Sender<Vec<usize>>, Receiver<Answers>)>,
    /// Kept only for its allocation.
    stack: Vec<FrameRef>,
}

impl Naming {
    pub(super) fn new(detail: FrameNames) -> Self {
        let (methods, frames, changeable, to_ask, stack) = Default::default();
        Self { detail, methods, frames, changeable, to_ask, namer: None, stack }
    }

    /// Whether every address of `trace` has its frames. Those that lack them are asked for.
    pub(super) fn knows(&mut self, trace: &Trace) -> bool {
        let mut knows_all = true;
        for &address in &trace.addresses {
            match self.frames.entry(address) {
                Entry::Occupied(entry) => knows_all &= entry.get().is_some(),
                Entry::Vacant(entry) => {
                    entry.insert(None);
                    self.to_ask.push(address);
                    knows_all = false;
                }
            }
        }
        knows_all
    }

    /// Adds a stack to `pools`, with the user's function on top. What has no name yet is written as
    /// an address.
    pub(super) fn add_stack(&mut self, id: StackId, trace: &Trace, pools: &mut Pools) {
        self.stack.clear();
        for &address in &trace.addresses {
            let Some(Some(frames)) = self.frames.get(&address) else {
                self.stack.push(self.methods.intern(names::unnamed(address)));
                continue;
            };
            let on_top = self.stack.is_empty();
            let wanted = frames.iter().skip_while(|(_, is_recorder)| on_top && *is_recorder);
            self.stack.extend(wanted.map(|(frame, _)| *frame));
        }
        pools.add_stack(id.get(), trace.truncated, &self.stack, &self.methods);
    }

    /// Sends new addresses to the namer, and says whether it has answered for earlier ones.
    pub(super) fn exchange(&mut self) -> bool {
        if !self.to_ask.is_empty() {
            if self.namer.is_none() {
                self.namer = spawn_namer(self.detail);
            }
            // Without a namer, chunks give up waiting and take addresses.
            if let Some((questions, _)) = &self.namer {
                _ = questions.send(mem::take(&mut self.to_ask));
            }
        }
        let mut any = false;
        for (address, named) in
            self.namer.iter().flat_map(|(_, answers)| answers.try_iter().flatten())
        {
            if named.may_change {
                self.changeable.push(address);
            }
            let frames = named
                .frames
                .into_iter()
                .map(|each| (self.methods.intern(each.frame), each.recorder));
            self.frames.insert(address, Some(frames.collect()));
            any = true;
        }
        any
    }

    /// Forgets the names in code that may have been replaced since.
    pub(super) fn forget_changeable(&mut self) {
        self.changeable.drain(..).for_each(|address| _ = self.frames.remove(&address));
    }
}

fn spawn_namer(detail: FrameNames) -> Option<(Sender<Vec<usize>>, Receiver<Answers>)> {
    let (ask, questions) = mpsc::channel::<Vec<usize>>();
    let (answer, answers) = mpsc::channel();
    let serve = move || {
        let mut namer = Namer::new(detail);
        loop {
            let addresses = match questions.recv_timeout(IDLE) {
                Err(RecvTimeoutError::Timeout) => {
                    namer.release();
                    questions.recv().ok()
                }
                received => received.ok(),
            };
            let Some(addresses) = addresses else { return };
            _ = answer.send(addresses.into_iter().map(|at| (at, namer.name(at))).collect());
            super::wake();
        }
    };
    thread::Builder::new().name("jfr-names".to_owned()).spawn(serve).ok().map(|_| (ask, answers))
}
