//! Writes a chunk's metadata anew from its tree, which leaves behind any string that nothing uses.

use std::collections::HashMap;

use crate::raw::{Element, Metadata, Record};
use crate::write::Payload;

/// A record that declares the same types under the same id.
pub(crate) fn record(metadata: &Metadata, start_ticks: i64) -> Vec<u8> {
    let mut tree = Tree::default();
    tree.element(&metadata.root);
    let duration = 0;
    let mut record = Payload::default();
    record.varint(Record::METADATA).long(start_ticks).long(duration).varint(metadata.id);
    record.varint(tree.indexes.len() as u64).raw(tree.strings.as_bytes());
    record.raw(tree.elements.as_bytes()).to_record()
}

#[derive(Default)]
struct Tree<'a> {
    indexes: HashMap<&'a str, u64>,
    strings: Payload,
    elements: Payload,
}

impl<'a> Tree<'a> {
    fn element(&mut self, element: &'a Element) {
        self.string(&element.name);
        self.elements.varint(element.attributes.len() as u64);
        for (key, value) in &element.attributes {
            self.string(key);
            self.string(value);
        }
        self.elements.varint(element.children.len() as u64);
        element.children.iter().for_each(|child| self.element(child));
    }

    fn string(&mut self, text: &'a str) {
        let next = self.indexes.len() as u64;
        let index = *self.indexes.entry(text).or_insert(next);
        if index == next {
            self.strings.string(text);
        }
        self.elements.varint(index);
    }
}
