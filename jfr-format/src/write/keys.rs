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

    /// The id of the class, of any kind, that was declared after `index` others.
    pub(crate) fn of_class(index: usize) -> Self {
        Self(schema::FIRST_ID + index as u32)
    }

    /// The inverse of [`of_event`](Self::of_event).
    pub fn event_index(self) -> usize {
        self.0.wrapping_sub(schema::FIRST_EVENT_ID) as usize
    }
}

/// A thread's key in the pool of threads. It is never reused.
///
/// async-profiler reads a key as a signed 32-bit number. So bits 29 and 30 say what kind of thread
/// it is, and the other bits count the threads of that kind: the first 2^29 of each kind fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadKey(pub u64);

impl ThreadKey {
    /// No thread.
    pub const NONE: Self = Self(0);

    const RUST: u64 = 0;
    const MENTIONED: u64 = 1 << 29;
    const FOREIGN: u64 = 2 << 29;
    const SILENT: u64 = 3 << 29;
    const KIND_BITS: u64 = 3 << 29;
    const LOW_BITS: u64 = (1 << 29) - 1;

    fn new(kind: u64, count: u64) -> Self {
        Self(count & Self::LOW_BITS | kind | (count & !Self::LOW_BITS) << 2)
    }

    fn kind(self) -> u64 {
        self.0 & Self::KIND_BITS
    }

    fn count(self) -> u64 {
        self.0 & Self::LOW_BITS | self.0 >> 2 & !Self::LOW_BITS
    }

    /// The key for a thread that has no [`ThreadId`], after `count` other such threads.
    pub fn foreign(count: u64) -> Self {
        Self::new(Self::FOREIGN, count)
    }

    /// The key for a thread that only the operating system has told us of, after `count` others.
    pub fn silent(count: u64) -> Self {
        Self::new(Self::SILENT, count)
    }

    /// Whether the key comes from [`silent`](Self::silent).
    pub fn is_silent(self) -> bool {
        self.kind() == Self::SILENT
    }

    /// The key for a thread that is known only from a field, and so without its OS id. It differs
    /// from the thread's own key, since a key must keep one meaning.
    #[must_use]
    pub(crate) fn mentioned(self) -> Self {
        Self::new(Self::MENTIONED, self.count())
    }

    /// The id that tools show for the thread: the number in its [`ThreadId`], if it has one.
    pub fn number(self) -> u64 {
        match self.kind() {
            Self::RUST | Self::MENTIONED => self.count(),
            _ => self.0,
        }
    }

    /// What is recorded as the OS id of the thread with this number, if the real one is not known.
    ///
    /// Mission Control takes threads with the same OS id for one, and async-profiler refuses a
    /// negative id. Linux gives no id above 2^22.
    pub(crate) fn stand_in_os_id(number: u64) -> u64 {
        number.saturating_add(1 << 30)
    }
}

impl From<ThreadId> for ThreadKey {
    fn from(id: ThreadId) -> Self {
        /// Hashing is the only stable way to the number that does not allocate.
        struct NumberHasher(u64);

        impl Hasher for NumberHasher {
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

        let mut number = NumberHasher(0);
        id.hash(&mut number);
        Self::new(Self::RUST, number.finish())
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

    fn keys_of_all_kinds(count: u64) -> [ThreadKey; 4] {
        let rust = ThreadKey::new(ThreadKey::RUST, count);
        [rust, rust.mentioned(), ThreadKey::foreign(count), ThreadKey::silent(count)]
    }

    #[test]
    fn thread_keys_of_every_kind_fit_a_signed_32_bit_number() {
        for key in [1, (1 << 29) - 1].into_iter().flat_map(keys_of_all_kinds) {
            assert!(i32::try_from(key.0).is_ok(), "{key:?}");
        }
    }

    #[test]
    fn thread_keys_stay_distinct_when_they_no_longer_fit() {
        let mut seen = std::collections::HashSet::new();
        for count in [1, 1 + (1 << 29), 1 + (2 << 29), 1 + (3 << 29), 1 << 40] {
            let keys = keys_of_all_kinds(count);
            assert_eq!([keys[0].number(), keys[1].number()], [count; 2]);
            assert_eq!(keys.map(ThreadKey::is_silent), [false, false, false, true]);
            for key in keys {
                assert!(seen.insert(key), "{key:?}");
            }
        }
    }
}
