//! One number for each thread, over all chunks. 0 is no thread.

use foldhash::HashMap;
use jfr_format::read::Value;
use jfr_format::read::raw::Slot;

use super::table::OTHER;
use super::text::clipped;

/// Later threads share the number [`OTHER`].
const MAX_THREADS: usize = 2000;

#[derive(Default)]
pub(super) struct Threads {
    /// By id and name.
    numbers: HashMap<(u64, String), u32>,
    /// By the key that a thread has in this chunk.
    known: HashMap<u64, u32>,
}

impl Threads {
    pub(super) fn begin_chunk(&mut self) {
        self.known.clear();
    }

    #[inline]
    pub(super) fn number(&mut self, key: u64, slot: Slot<'_>) -> u32 {
        self.known.get(&key).copied().unwrap_or_else(|| self.learn(key, slot))
    }

    #[cold]
    fn learn(&mut self, key: u64, slot: Slot<'_>) -> u32 {
        let Value::Struct(thread) = slot.value() else { return 0 };
        let name = ["javaName", "osName"].iter().find_map(|it| thread.get::<String>(it).ok());
        let id = |field: &&str| thread.get::<u64>(field).ok().filter(|&id| id != 0);
        let id = ["javaThreadId", "osThreadId"].iter().find_map(id).unwrap_or(0);
        let identity = (id, clipped(&name.unwrap_or_default(), 120).into_owned());
        let next = self.numbers.len() as u32 + OTHER + 1;
        let number = if self.numbers.len() < MAX_THREADS {
            *self.numbers.entry(identity).or_insert(next)
        } else {
            self.numbers.get(&identity).copied().unwrap_or(OTHER)
        };
        self.known.insert(key, number);
        number
    }

    /// The name and id of each number.
    pub(super) fn finish(self) -> Vec<(String, u64)> {
        let mut threads: Vec<_> = self.numbers.into_iter().collect();
        threads.sort_unstable_by_key(|&(_, number)| number);
        let ours = ["(no thread)", "(other threads)"].map(|name| (name.to_owned(), 0));
        ours.into_iter().chain(threads.into_iter().map(|((id, name), _)| (name, id))).collect()
    }
}
