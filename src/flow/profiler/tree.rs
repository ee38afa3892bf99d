//! The blocks of one run of a flow.
//!
//! A block's identity is not known until it ends, since that includes its end labels. So each open
//! block has a subtree of its own, which at its end joins its parent's children, or merges with the
//! equal one among them.

use std::hash::{BuildHasher, Hash, Hasher};

use jfr_core::CallPath;

use super::histogram::Histogram;
use super::{Cause, KeptLabels};
use crate::flow::{Labels, Site};
use crate::hashing::HighQuality;

/// The most levels of blocks under a flow.
pub(super) const DEEPEST: u8 = 64;

/// The most distinct or open blocks in a run.
pub(super) const MOST_NODES: usize = 1024;

/// More durations than this are folded into histograms, so that a long loop takes no more memory.
const MOST_SAMPLES: usize = 1024;

/// The root is nobody's child, so its index also stands for no node.
pub(super) const ROOT: Index = 0;
const NONE: Index = ROOT;

pub(super) type Index = u16;

/// Flows are told apart by 64-bit hashes alone. With a secret seed, no labels collide on purpose.
const HASHER: HighQuality = HighQuality;

#[derive(Debug, Default)]
pub(super) struct BlockNode {
    pub(super) site: Option<Site>,
    pub(super) path: CallPath,
    pub(super) labels: KeptLabels,
    pub(super) end_labels: KeptLabels,
    /// The hash of `site`. It is kept between runs, since a node mostly gets the same site again.
    site_hash: u64,
    start: i64,
    /// How many blocks began before the first block of this node. This orders siblings, which a
    /// coarse clock could not do.
    pub(super) order: u64,
    /// The durations that have been moved out of the tree's list of samples.
    pub(super) folded: Option<Box<Histogram>>,
    links: Links,
}

#[derive(Debug, Default)]
struct Links {
    state: NodeState,
    parent: Index,
    depth: u8,
    /// The open children, handles and merged nodes that refer to this node.
    holders: u32,
    /// A hash of the site, the call path and the labels. Siblings with equal hashes merge.
    identity: u64,
    /// The root of a trie of the children that have ended, keyed by their identities.
    children: Index,
    /// This node's branches in its parent's trie. They lead to its siblings.
    branches: [Index; 4],
    /// The first and the last sample of this node, as positions counted from 1.
    samples: (u16, u16),
    open_children: u32,
    /// The ticks during which any child was open. While a child is open, the time at which that
    /// stretch began has been subtracted, and its end is yet to be added.
    covered: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum NodeState {
    #[default]
    Open,
    Ended,
    Merged(Index),
}

/// One duration of a node, in ticks.
#[derive(Clone, Copy, Debug)]
struct TickSample {
    length: i64,
    /// The part of `length` in which no child was open.
    own: i64,
    /// The position of the node's next sample, counted from 1, or 0 if this is the last.
    next: u16,
}

/// A node of the finished tree.
#[derive(Clone, Copy, Debug)]
pub(super) struct ListedNode {
    pub(super) index: Index,
    /// Its parent's position in the list.
    pub(super) parent: u16,
    /// A hash of the identities of this node and all its ancestors.
    pub(super) lineage: u64,
}

/// The blocks of one run. A tree is reused for later runs, and keeps its memory.
#[derive(Debug, Default)]
pub(super) struct BlockTree {
    nodes: Vec<BlockNode>,
    used: usize,
    begun: u64,
    free: Vec<Index>,
    samples: Vec<TickSample>,
    /// Whether some durations of this run have been moved from `samples` into histograms.
    has_folded: bool,
    /// The first block that was past a limit. If there is none, the first that its parent had to
    /// end.
    pub(super) overflow: Option<(Site, Cause)>,
}

impl std::ops::Index<Index> for BlockTree {
    type Output = BlockNode;

    #[inline]
    fn index(&self, index: Index) -> &BlockNode {
        &self.nodes[usize::from(index)]
    }
}

impl BlockTree {
    /// Begins a run.
    pub(super) fn reset(&mut self, site: Site, labels: &dyn Labels) {
        self.used = 0;
        self.overflow = None;
        self.has_folded = false;
        self.free.clear();
        self.samples.clear();
        self.add_node(site, CallPath::EMPTY, labels);
    }

    /// Adds an open block, unless that would pass a limit. Its clock is still to be started.
    #[inline]
    pub(super) fn open(
        &mut self,
        parent: Index,
        site: Site,
        path: CallPath,
        labels: &dyn Labels,
    ) -> Option<Index> {
        let depth = self[parent].links.depth + 1;
        if depth > DEEPEST || self.used > MOST_NODES && self.free.is_empty() {
            self.blame(site, if depth > DEEPEST { Cause::Depth } else { Cause::Width });
            return None;
        }
        let index = self.add_node(site, path, labels);
        let links = self.links(index);
        links.parent = parent;
        links.depth = depth;
        self.hold(parent);
        Some(index)
    }

    #[cold]
    pub(super) fn blame(&mut self, site: Site, cause: Cause) {
        let is_lesser = |(_, first)| first == Cause::Order && cause != Cause::Order;
        if self.overflow.is_none_or(is_lesser) {
            self.overflow = Some((site, cause));
        }
    }

    #[inline(always)]
    fn add_node(&mut self, site: Site, path: CallPath, labels: &dyn Labels) -> Index {
        let index = self.free.pop().unwrap_or_else(|| {
            self.used += 1;
            if self.used > self.nodes.len() {
                self.nodes.push(BlockNode::default());
            }
            (self.used - 1) as Index
        });
        let node = &mut self.nodes[usize::from(index)];
        if !node.site.is_some_and(|last| std::ptr::eq(last, site)) {
            node.site = Some(site);
            // The hash is of the location and not of its address, since a site may have two
            // addresses.
            node.site_hash = HASHER.hash_one(site);
        }
        node.path = path;
        node.links = Links::default();
        node.order = self.begun;
        self.begun += 1;
        if let Some(folded) = &mut node.folded {
            folded.clear();
        }
        node.end_labels.clear();
        node.labels.replace(labels);
        index
    }

    #[inline]
    pub(super) fn start(&mut self, index: Index, now: i64) {
        self.nodes[usize::from(index)].start = now;
        if index != ROOT {
            let parent = self.links(self[index].links.parent);
            parent.open_children += 1;
            parent.covered -= if parent.open_children == 1 { now } else { 0 };
        }
    }

    pub(super) fn label(&mut self, index: Index, labels: &dyn Labels) {
        if self[index].links.state == NodeState::Open {
            self.nodes[usize::from(index)].end_labels.add_new(labels);
        }
    }

    /// Ends an open block, or the flow.
    #[inline]
    pub(super) fn close(&mut self, index: Index, now: i64) {
        if self.samples.len() == MOST_SAMPLES {
            self.fold();
        }
        let BlockNode { site_hash, path, labels, end_labels, start, links, .. } =
            &mut self.nodes[usize::from(index)];
        let length = (now - *start).max(0);
        let covered = links.covered + if links.open_children > 0 { now } else { 0 };
        self.samples.push(TickSample { length, own: (length - covered).clamp(0, length), next: 0 });
        links.samples = (self.samples.len() as u16, self.samples.len() as u16);
        let mut hasher = HASHER.build_hasher();
        hasher.write(labels.bytes());
        if !end_labels.bytes().is_empty() {
            hasher.write(end_labels.bytes());
        }
        (site_hash, path).hash(&mut hasher);
        links.identity = hasher.finish();
        links.state = NodeState::Ended;
        if index != ROOT {
            let held = links.parent;
            let parent = self.links(held);
            parent.open_children -= 1;
            parent.covered += if parent.open_children == 0 { now } else { 0 };
            // A block in another task may end after its parent has been merged.
            let mut heir = held;
            while let NodeState::Merged(next) = self[heir].links.state {
                heir = next;
            }
            self.attach(heir, index);
            self.release(held);
        }
    }

    /// Adds an ended block to its parent's children, or merges it with the equal child.
    #[inline]
    fn attach(&mut self, parent: Index, index: Index) {
        let identity = self[index].links.identity;
        let mut at = self[parent].links.children;
        if at == NONE {
            self.links(parent).children = index;
            return;
        }
        let mut bits = identity;
        while self[at].links.identity != identity {
            let branch = &mut self.links(at).branches[(bits & 3) as usize];
            if *branch == NONE {
                *branch = index;
                return;
            }
            at = *branch;
            bits >>= 2;
        }
        self.merge(index, at);
    }

    fn merge(&mut self, from: Index, to: Index) {
        let Ok([old, heir]) = self.nodes.get_disjoint_mut([from, to].map(usize::from)) else {
            return;
        };
        heir.order = heir.order.min(old.order);
        if let Some(folded) = old.folded.as_ref().filter(|folded| folded.count > 0) {
            heir.folded.get_or_insert_default().merge(folded);
        }
        match (heir.links.samples, std::mem::take(&mut old.links.samples)) {
            (_, (0, _)) => {}
            ((0, _), list) => heir.links.samples = list,
            ((first, last), (next, end)) => {
                self.samples[usize::from(last - 1)].next = next;
                heir.links.samples = (first, end);
            }
        }
        let children = std::mem::take(&mut old.links.children);
        if old.links.holders > 0 {
            old.links.state = NodeState::Merged(to);
            heir.links.holders += 1;
        } else {
            self.free.push(from);
        }
        self.adopt(to, children);
    }

    /// Attaches every node of a trie.
    fn adopt(&mut self, parent: Index, trie: Index) {
        if trie != NONE {
            let branches = std::mem::take(&mut self.links(trie).branches);
            self.attach(parent, trie);
            for branch in branches {
                self.adopt(parent, branch);
            }
        }
    }

    /// Keeps the index meaningful until [`release`](Self::release).
    #[inline]
    pub(super) fn hold(&mut self, index: Index) {
        self.links(index).holders += 1;
    }

    #[inline]
    pub(super) fn release(&mut self, mut index: Index) {
        loop {
            let links = self.links(index);
            links.holders -= 1;
            let (0, NodeState::Merged(heir)) = (links.holders, links.state) else { return };
            self.free.push(index);
            index = heir;
        }
    }

    /// Moves all samples into the histograms of their nodes.
    #[cold]
    fn fold(&mut self) {
        self.has_folded = true;
        let scale = jfr_core::nanos_per_tick();
        for index in 0..self.used as Index {
            if self[index].links.samples.0 != 0 {
                let mut folded = self.nodes[usize::from(index)].folded.take().unwrap_or_default();
                for (length, own) in self.samples_of(index, scale) {
                    folded.add(length, own);
                }
                self.nodes[usize::from(index)].folded = Some(folded);
                self.links(index).samples = (0, 0);
            }
        }
        self.samples.clear();
    }

    /// The node's durations that are not folded, each with its own part, in nanoseconds.
    #[inline]
    pub(super) fn samples_of(&self, index: Index, scale: f64) -> impl Iterator<Item = (u64, u64)> {
        let at = |position: u16| self.samples.get(usize::from(position).wrapping_sub(1));
        let nanos = move |ticks: i64| (ticks as f64 * scale) as i64 as u64;
        let samples = std::iter::successors(at(self[index].links.samples.0), move |it| at(it.next));
        samples.map(move |&TickSample { length, own, .. }| (nanos(length), nanos(own)))
    }

    /// How many durations there are, or `None` if some are folded.
    #[inline]
    pub(super) fn loose_samples(&self) -> Option<usize> {
        (!self.has_folded).then_some(self.samples.len())
    }

    /// Lists the nodes of a run that has ended, parents first. Returns a hash of the tree, in which
    /// the order of children plays no part.
    #[inline]
    pub(super) fn list(&self, list: &mut Vec<ListedNode>) -> u64 {
        list.clear();
        list.push(ListedNode { index: ROOT, parent: 0, lineage: self[ROOT].links.identity });
        let mut position = 0;
        let mut sum = 0u64;
        let seeded = HASHER.build_hasher();
        while let Some(&ListedNode { index, parent, lineage }) = list.get(position) {
            let mut add = |index: Index, parent: u16| {
                if index != NONE {
                    let mut hasher = seeded.clone();
                    hasher.write_u64(list[usize::from(parent)].lineage);
                    hasher.write_u64(self[index].links.identity);
                    list.push(ListedNode { index, parent, lineage: hasher.finish() });
                }
            };
            add(self[index].links.children, position as u16);
            if self[index].links.branches != [NONE; 4] {
                for sibling in self[index].links.branches {
                    add(sibling, parent);
                }
            }
            sum = sum.wrapping_add(lineage);
            position += 1;
        }
        sum
    }

    /// A hash of the flow's site and begin labels.
    pub(super) fn family(&self) -> u64 {
        HASHER.hash_one((self[ROOT].site, self[ROOT].labels.bytes()))
    }

    #[inline]
    fn links(&mut self, index: Index) -> &mut Links {
        &mut self.nodes[usize::from(index)].links
    }
}
