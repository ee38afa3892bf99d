//! All stack traces as one tree of calls. A stack is the number of its innermost node; 0 is none.

use foldhash::HashMap;
use serde_json::json;

use super::text::clipped;
use crate::model::{CallStack, Cell, Notation, StackFrame};

/// Once the tree has reached one of these limits, a new stack ends with [`NOT_KEPT`] where it leaves the tree.
const MAX_NODES: usize = 100_000;
const MAX_NAME_BYTES: usize = 1_500_000;

/// How many of the innermost frames of a stack are kept.
const MAX_DEPTH: usize = 512;

/// The numbers of two made-up functions, which mark where a stack was cut.
const NOT_KEPT: u32 = 0;
const TRUNCATED: u32 = 1;

pub(super) struct StackTree {
    functions: HashMap<String, u32>,
    name_bytes: usize,
    /// The number of each node, by parent, function and line. Node 1 stands for the stacks that a full table has lost.
    nodes: HashMap<(u32, u32, u32), u32>,
    /// The numbers of stacks and of functions, by the keys that they have in this chunk.
    known: HashMap<u64, u32>,
    known_methods: HashMap<u64, u32>,
    /// How the functions of this chunk are named.
    notation: Notation,
}

impl StackTree {
    pub(super) fn new() -> Self {
        let ours = [("(more stacks than a report keeps)", NOT_KEPT), ("(truncated)", TRUNCATED)];
        Self {
            functions: ours.into_iter().map(|(name, number)| (name.to_owned(), number)).collect(),
            name_bytes: 0,
            nodes: [((0, NOT_KEPT, 0), super::table::OTHER)].into_iter().collect(),
            known: HashMap::default(),
            known_methods: HashMap::default(),
            notation: Notation::Java,
        }
    }

    pub(super) fn begin_chunk(&mut self, notation: Notation) {
        self.notation = notation;
        self.known.clear();
        self.known_methods.clear();
    }

    #[inline]
    pub(super) fn number(&mut self, key: u64, cell: Cell<'_>) -> u32 {
        self.known.get(&key).copied().unwrap_or_else(|| self.learn(key, cell))
    }

    #[cold]
    fn learn(&mut self, key: u64, cell: Cell<'_>) -> u32 {
        let mut calls = Vec::new();
        if let Some(stack) = CallStack::in_cell(cell) {
            let top = stack.top(MAX_DEPTH);
            for frame in top.frames {
                calls.push((self.function(frame), frame.line().unwrap_or(0)));
            }
            if top.has_more {
                calls.push((TRUNCATED, 0));
            }
        }
        let mut node = 0;
        for &(function, line) in calls.iter().rev() {
            let next = self.nodes.len() as u32 + 1;
            if self.nodes.len() >= MAX_NODES && !self.nodes.contains_key(&(node, function, line)) {
                let has_room = self.nodes.len() < MAX_NODES + MAX_NODES / 5;
                let place = (if has_room { node } else { 0 }, NOT_KEPT, 0);
                node = *self.nodes.entry(place).or_insert(next);
                break;
            }
            node = *self.nodes.entry((node, function, line)).or_insert(next);
        }
        self.known.insert(key, node);
        node
    }

    /// The number of a frame's function.
    fn function(&mut self, frame: StackFrame<'_>) -> u32 {
        let Some(key) = frame.function_key() else { return self.function_by_name(frame) };
        if let Some(&number) = self.known_methods.get(&key) {
            return number;
        }
        let number = self.function_by_name(frame);
        self.known_methods.insert(key, number);
        number
    }

    fn function_by_name(&mut self, frame: StackFrame<'_>) -> u32 {
        let name = frame.function(self.notation);
        let name = clipped(if name.is_empty() { "(unknown)" } else { &name }, 400);
        if let Some(&number) = self.functions.get(&*name) {
            return number;
        }
        if self.name_bytes >= MAX_NAME_BYTES {
            return NOT_KEPT;
        }
        self.name_bytes += name.len();
        let number = self.functions.len() as u32;
        self.functions.insert(name.into_owned(), number);
        number
    }

    /// The functions, and for each node from 1 how far back its parent is, its function and line.
    pub(super) fn finish(self) -> serde_json::Value {
        let mut functions: Vec<_> = self.functions.into_iter().collect();
        functions.sort_unstable_by_key(|&(_, number)| number);
        let mut nodes: Vec<_> = self.nodes.into_iter().collect();
        nodes.sort_unstable_by_key(|&(_, number)| number);
        let nodes = nodes.iter().flat_map(|&((parent, at, line), node)| [node - parent, at, line]);
        json!({
            "functions": functions.into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "nodes": nodes.collect::<Vec<_>>(),
        })
    }
}
