//! Labels as bytes, one after another.

use smallvec::SmallVec;

use crate::flow::Labels;

/// The most bytes of a block's begin labels, and of its end labels.
const LIMIT: usize = 512;

/// Ends each label. No UTF-8 has it.
const END: u8 = 0xff;

#[derive(Clone, Debug, Default)]
pub(crate) struct KeptLabels(SmallVec<[u8; 40]>);

impl KeptLabels {
    #[inline]
    pub(crate) fn new(labels: &dyn Labels) -> Self {
        let mut kept = Self::default();
        kept.replace(labels);
        kept
    }

    #[inline]
    pub(super) fn replace(&mut self, labels: &dyn Labels) {
        self.clear();
        labels.__each(&mut |label| self.push(label));
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds those that it does not have, so that a loop makes no new flow for each number of turns.
    pub(super) fn add_new(&mut self, labels: &dyn Labels) {
        labels.__each(&mut |label| {
            if !self.iter().any(|known| known == label) {
                self.push(label);
            }
        });
    }

    #[inline]
    fn push(&mut self, label: &str) {
        let Some(room) = LIMIT.checked_sub(self.0.len()) else { return };
        if label.len() <= room {
            self.0.extend_from_slice(label.as_bytes());
        } else {
            self.0.extend_from_slice(&label.as_bytes()[..label.floor_char_boundary(room)]);
            self.0.extend_from_slice("…".as_bytes());
        }
        self.0.push(END);
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        let labels = self.0.split_inclusive(|&byte| byte == END);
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
    fn labels_past_the_limit_are_cut_between_characters() {
        let kept = KeptLabels::new(&["", "a", &"é".repeat(1000), "lost"]);
        assert_eq!(kept.iter().collect::<Vec<_>>(), ["", "a", &("é".repeat(254) + "…")]);
    }
}
