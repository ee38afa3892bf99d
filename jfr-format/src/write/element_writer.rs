//! Encodes the tree of elements in a metadata record.

use std::collections::HashMap;

use super::Payload;

/// Encoded elements, and the table of the strings that they refer to by index.
#[derive(Default)]
pub(crate) struct ElementWriter {
    indexes: HashMap<String, u64>,
    strings: Payload,
    elements: Payload,
}

impl ElementWriter {
    /// Adds an element. The next `children` elements that are added lie inside it.
    pub(crate) fn open<T: AsRef<str>>(
        &mut self,
        name: &str,
        attributes: &[(T, T)],
        children: usize,
    ) {
        self.string(name);
        self.elements.varint(attributes.len() as u64);
        for (key, value) in attributes {
            self.string(key.as_ref());
            self.string(value.as_ref());
        }
        self.elements.varint(children as u64);
    }

    /// The number of strings, the strings and the elements, as a metadata record ends with them.
    pub(crate) fn finish(self) -> Payload {
        let mut all = Payload::default();
        all.varint(self.indexes.len() as u64);
        all.raw(self.strings.as_bytes()).raw(self.elements.as_bytes());
        all
    }

    fn string(&mut self, text: &str) {
        let index = match self.indexes.get(text) {
            Some(&index) => index,
            None => {
                let index = self.indexes.len() as u64;
                self.indexes.insert(text.to_owned(), index);
                self.strings.string(text);
                index
            }
        };
        self.elements.varint(index);
    }
}
