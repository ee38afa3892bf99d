//! Gives functions the pool keys that they keep for the life of the process.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Frame, FrameKind};

/// Every class and method that has been in a stack trace. It grows with the program's code, not
/// with its events.
#[derive(Debug, Default)]
pub struct Methods {
    class_indexes: HashMap<Arc<str>, u32>,
    method_indexes: HashMap<(u32, Arc<str>), u32>,
    pub(super) classes: Vec<Arc<str>>,
    /// The index of each one's class, and its name.
    pub(super) methods: Vec<(u32, Arc<str>)>,
}

/// A [`Frame`] whose names stand in a [`Methods`].
#[derive(Clone, Copy, Debug)]
pub struct FrameRef {
    pub(super) method: u32,
    pub(super) line: Option<u32>,
    pub(super) kind: FrameKind,
}

impl Methods {
    /// Finds or adds the frame's class and method.
    pub fn intern(&mut self, frame: Frame) -> FrameRef {
        let class = intern(&mut self.class_indexes, &mut self.classes, frame.class);
        let method = intern(&mut self.method_indexes, &mut self.methods, (class, frame.method));
        FrameRef { method, line: frame.line, kind: frame.kind }
    }
}

fn intern<T: Clone + Eq + std::hash::Hash>(
    indexes: &mut HashMap<T, u32>,
    all: &mut Vec<T>,
    value: T,
) -> u32 {
    *indexes.entry(value).or_insert_with_key(|value| {
        all.push(value.clone());
        all.len() as u32 - 1
    })
}
