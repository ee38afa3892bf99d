//! All stack traces as one tree of calls. A stack is the number of its innermost node; 0 is none.

use foldhash::HashMap;
use jfr_format::raw::{Cursor, Encoding, Slot};
use jfr_format::read::{Array, Struct, Value};
use serde_json::json;

use super::text::clipped;

/// Past these, a new stack ends with [`NOT_KEPT`] where it leaves the tree.
const MAX_NODES: usize = 100_000;
const MAX_NAME_BYTES: usize = 1_500_000;

/// The innermost frames count.
const MAX_DEPTH: usize = 512;

/// The first two functions.
const NOT_KEPT: u32 = 0;
const TRUNCATED: u32 = 1;

pub(super) struct Stacks {
    functions: HashMap<String, u32>,
    name_bytes: usize,
    /// By parent, function and line. Node 1 stands for the stacks that a full table has lost.
    nodes: HashMap<(u32, u32, u32), u32>,
    /// By the keys that stacks and methods have in this chunk.
    known: HashMap<u64, u32>,
    known_methods: HashMap<u64, u32>,
}

impl Stacks {
    pub(super) fn new() -> Self {
        let ours = [("(more stacks than a report keeps)", NOT_KEPT), ("(truncated)", TRUNCATED)];
        Self {
            functions: ours.into_iter().map(|(name, number)| (name.to_owned(), number)).collect(),
            name_bytes: 0,
            nodes: [((0, NOT_KEPT, 0), super::table::OTHER)].into_iter().collect(),
            known: HashMap::default(),
            known_methods: HashMap::default(),
        }
    }

    pub(super) fn begin_chunk(&mut self) {
        self.known.clear();
        self.known_methods.clear();
    }

    #[inline]
    pub(super) fn number(&mut self, key: u64, slot: Slot<'_>) -> u32 {
        self.known.get(&key).copied().unwrap_or_else(|| self.learn(key, slot))
    }

    #[cold]
    fn learn(&mut self, key: u64, slot: Slot<'_>) -> u32 {
        let mut calls = Vec::new();
        if let Value::Struct(stack) = slot.value()
            && let Ok(frames) = stack.get::<Array<'_>>("frames")
        {
            for frame in frames.iter().take(MAX_DEPTH) {
                let Value::Struct(frame) = frame else { continue };
                calls.push(self.call(frame));
            }
            if frames.len() > MAX_DEPTH || stack.get("truncated").unwrap_or(false) {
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

    /// The function, and the line or 0.
    fn call(&mut self, frame: Struct<'_>) -> (u32, u32) {
        let (mut function, mut line) = (NOT_KEPT, 0);
        for slot in frame.slots() {
            match (&*slot.field.name, slot.field.encoding) {
                ("method", Encoding::Key(_)) => {
                    let key = Cursor::new(slot.chunk.bytes(), slot.offset).varint().unwrap_or(0);
                    let known = self.known_methods.get(&key).copied();
                    function = known.unwrap_or_else(|| self.function(slot));
                    self.known_methods.insert(key, function);
                }
                ("method", _) => function = self.function(slot),
                ("lineNumber", _) => {
                    line = slot.integer().and_then(|it| it.try_into().ok()).unwrap_or(0);
                }
                _ => {}
            }
        }
        (function, line)
    }

    fn function(&mut self, slot: Slot<'_>) -> u32 {
        let part = |name| match slot.value() {
            Value::Struct(method) => method.get::<String>(name).unwrap_or_default(),
            _ => String::new(),
        };
        let is_rust = slot.chunk.metadata().index_named("rust.EventsLost").is_some();
        let name = match (part("type.name"), part("name")) {
            (class, method) if class.is_empty() && method.is_empty() => "(unknown)".to_owned(),
            (class, method) if class.is_empty() => method,
            (class, method) if is_rust => format!("{class}::{method}"),
            (class, method) => format!("{}.{method}", class.replace('/', ".")),
        };
        let name = clipped(&name, 400);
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
