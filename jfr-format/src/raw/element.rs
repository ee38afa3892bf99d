//! The tree of elements in which a metadata record describes types.

use std::sync::Arc;

use super::{Cursor, Fault, MAX_DEPTH, Text};

/// One node of the tree, as it was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    /// `class`, `field`, `annotation` and so on.
    pub name: Arc<str>,
    /// Keys and values, in recorded order.
    pub attributes: Vec<(Arc<str>, Arc<str>)>,
    /// The elements inside it.
    pub children: Vec<Element>,
}

impl Element {
    /// Reads the table of strings, and the tree that refers to it.
    pub(super) fn parse_root(
        cursor: &mut Cursor<'_>,
        budget: &mut MetadataBudget,
    ) -> Result<Self, Fault> {
        let mut strings = Vec::new();
        for _ in 0..cursor.count()? {
            let string: Arc<str> = match cursor.text()? {
                Text::Inline(text) => text.into(),
                Text::Null => Arc::default(),
                Text::Key(_) => return Err(Fault::BadStringTag),
            };
            budget.spend(&string)?;
            strings.push(string);
        }
        ElementParser { cursor, strings: &strings, budget }.element(0)
    }

    /// The value of the attribute with this key.
    pub fn attribute(&self, key: &str) -> Option<&Arc<str>> {
        self.attributes.iter().find_map(|(each, value)| (**each == *key).then_some(value))
    }

    /// The children with this name.
    pub fn children_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| *child.name == *name)
    }
}

/// How much more memory a metadata record may take when it is parsed. It needs a limit because one
/// byte of the record can refer to a string of any length.
#[derive(Debug)]
pub(super) struct MetadataBudget(usize);

impl MetadataBudget {
    pub(super) fn for_record(size: usize) -> Self {
        // Enough for all the types that a process may define at run time.
        Self(size.saturating_mul(256).min(256 << 20))
    }

    /// Counts a copy of the string, and the node that holds it, against the budget.
    pub(super) fn spend(&mut self, string: &str) -> Result<(), Fault> {
        self.0 = self.0.checked_sub(string.len() + 64).ok_or(Fault::MetadataTooLarge)?;
        Ok(())
    }
}

struct ElementParser<'a, 'bytes> {
    cursor: &'a mut Cursor<'bytes>,
    strings: &'a [Arc<str>],
    budget: &'a mut MetadataBudget,
}

impl ElementParser<'_, '_> {
    fn element(&mut self, depth: u32) -> Result<Element, Fault> {
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let mut element = Element { name: self.string()?, ..Element::default() };
        for _ in 0..self.cursor.count()? {
            element.attributes.push((self.string()?, self.string()?));
        }
        for _ in 0..self.cursor.count()? {
            element.children.push(self.element(depth + 1)?);
        }
        element.attributes.shrink_to_fit();
        element.children.shrink_to_fit();
        Ok(element)
    }

    fn string(&mut self) -> Result<Arc<str>, Fault> {
        let index = usize::try_from(self.cursor.varint()?).ok();
        let string = index.and_then(|index| self.strings.get(index));
        let string = string.ok_or(Fault::BadStringIndex)?;
        self.budget.spend(string)?;
        Ok(Arc::clone(string))
    }
}
