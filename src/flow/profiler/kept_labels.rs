//! A copy of a block's labels, stored as bytes, one label after another.

use crate::flow::Labels;

/// The most bytes of a block's begin labels, and of its end labels.
const LIMIT: usize = 512;

/// The byte that ends each label. It never occurs in UTF-8.
const END: u8 = 0xff;

/// Up to this many bytes need no allocation.
const SHORT: usize = 40;

/// A list of labels. It is not a `SmallVec`, since with this layout a future's constant labels are
/// kept in a few plain stores.
#[derive(Clone, Debug)]
pub(crate) struct KeptLabels {
    len: usize,
    short: [u8; SHORT],
    /// Has all the bytes, if they are too many for `short`.
    long: Vec<u8>,
}

impl Default for KeptLabels {
    #[inline(always)]
    fn default() -> Self {
        Self { len: 0, short: [0; SHORT], long: Vec::new() }
    }
}

impl KeptLabels {
    #[inline(always)]
    pub(crate) fn new(labels: &(impl Labels + ?Sized)) -> Self {
        let mut kept = Self::default();
        kept.replace(labels);
        kept
    }

    #[inline(always)]
    pub(super) fn replace(&mut self, labels: &(impl Labels + ?Sized)) {
        self.clear();
        labels.__each(&mut |label| self.push(label));
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds the labels that are not in the list yet, so that a loop makes no new flow for each
    /// number of turns.
    pub(super) fn add_new(&mut self, labels: &dyn Labels) {
        labels.__each(&mut |label| {
            if !self.iter().any(|known| known == label) {
                self.push(label);
            }
        });
    }

    #[inline(always)]
    fn push(&mut self, label: &str) {
        let end = self.len + label.len();
        if let Some([bytes @ .., last]) = self.short.get_mut(self.len..=end) {
            bytes.copy_from_slice(label.as_bytes());
            *last = END;
            self.len = end + 1;
        } else {
            self.push_long(label);
        }
    }

    #[cold]
    fn push_long(&mut self, label: &str) {
        let Some(room) = LIMIT.checked_sub(self.len) else { return };
        if let Some(short) = self.short.get(..self.len) {
            self.long.clear();
            self.long.extend_from_slice(short);
        }
        self.long.extend_from_slice(&label.as_bytes()[..label.floor_char_boundary(room)]);
        if label.len() > room {
            self.long.extend_from_slice("…".as_bytes());
        }
        self.long.push(END);
        self.len = self.long.len();
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        self.short.get(..self.len).unwrap_or(&self.long)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        let labels = self.bytes().split_inclusive(|&byte| byte == END);
        labels.map(|label| str::from_utf8(&label[..label.len() - 1]).unwrap_or_default())
    }
}

impl Labels for KeptLabels {
    fn __each(&self, take: &mut dyn FnMut(&str)) {
        self.iter().for_each(take);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_of_any_length_are_kept_whatever_was_there_before() {
        let mut kept = KeptLabels::default();
        for first in 0..2 * SHORT {
            for second in 0..2 * SHORT {
                let labels = ["a".repeat(first), "b".repeat(second), "c".into()];
                kept.replace(&labels);
                assert_eq!(kept.iter().collect::<Vec<_>>(), labels);
            }
        }
    }

    #[test]
    fn labels_past_the_limit_are_cut_between_characters() {
        let kept = KeptLabels::new(&["", "a", &"é".repeat(1000), "lost"]);
        assert_eq!(kept.iter().collect::<Vec<_>>(), ["", "a", &("é".repeat(254) + "…")]);
    }
}
