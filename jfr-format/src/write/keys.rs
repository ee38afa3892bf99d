//! The numbers by which records refer to types and to pool entries.

use std::hash::{Hash, Hasher};
use std::thread::ThreadId;

use super::schema;

/// The id of an event type in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(pub u32);

impl TypeId {
    /// The id of the event type that was declared after `index` others.
    pub fn of_event(index: usize) -> Self {
        Self(schema::FIRST_EVENT_ID + index as u32)
    }

    /// The inverse of [`of_event`](Self::of_event).
    pub fn event_index(self) -> usize {
        self.0.wrapping_sub(schema::FIRST_EVENT_ID) as usize
    }
}

/// A thread's key in the pool of threads: the number in its [`ThreadId`], which is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadKey(pub u64);

impl ThreadKey {
    /// No thread.
    pub const NONE: Self = Self(0);

    const MENTIONED: u64 = 1 << 48;

    /// The key for a thread that is known only from a field, and so without its OS id. It differs,
    /// since a key must keep one meaning.
    #[must_use]
    pub fn mentioned(self) -> Self {
        Self(self.0 | Self::MENTIONED)
    }

    /// The number that Rust prints for the thread.
    pub fn number(self) -> u64 {
        self.0 & !Self::MENTIONED
    }
}

impl From<ThreadId> for ThreadKey {
    fn from(id: ThreadId) -> Self {
        /// Hashing is the only stable way to the number that does not allocate.
        struct Number(u64);

        impl Hasher for Number {
            fn write(&mut self, bytes: &[u8]) {
                self.0 = bytes.iter().fold(self.0, |all, &byte| all << 8 | u64::from(byte));
            }

            fn write_u64(&mut self, number: u64) {
                self.0 = number;
            }

            fn finish(&self) -> u64 {
                self.0
            }
        }

        let mut number = Number(0);
        id.hash(&mut number);
        Self(number.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_key_is_the_number_that_rust_prints() {
        let id = std::thread::current().id();
        assert_eq!(format!("ThreadId({})", ThreadKey::from(id).number()), format!("{id:?}"));
    }
}
