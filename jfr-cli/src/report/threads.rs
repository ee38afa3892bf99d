//! One number for each thread, over all chunks. 0 is no thread.

use foldhash::HashMap;
use serde_json::Value as Json;

use super::nested::{Structs, left_out};
use super::table::OTHER;
use super::text::clipped;
use crate::model::{Cell, Content};

/// Later threads share the number [`OTHER`].
const MAX_THREADS: usize = 2000;

#[derive(Default)]
pub(super) struct ThreadNumbers {
    /// The number of each thread, by its id and name.
    numbers: HashMap<(u64, String), u32>,
    /// The number of each thread, by the key that a thread has in this chunk.
    known: HashMap<u64, u32>,
    /// The fields of each thread, for the filter.
    values: HashMap<u32, Json>,
}

impl ThreadNumbers {
    pub(super) fn begin_chunk(&mut self) {
        self.known.clear();
    }

    #[inline]
    pub(super) fn number(&mut self, key: u64, cell: Cell<'_>, structs: &mut Structs) -> u32 {
        self.known.get(&key).copied().unwrap_or_else(|| self.learn(key, cell, structs))
    }

    #[cold]
    fn learn(&mut self, key: u64, cell: Cell<'_>, structs: &mut Structs) -> u32 {
        let Content::Struct(thread) = cell.content() else { return 0 };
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
        if number != OTHER {
            self.values.entry(number).or_insert_with(|| structs.thread(cell));
        }
        self.known.insert(key, number);
        number
    }

    /// The name, id and value of each number.
    pub(super) fn finish(mut self) -> Vec<(String, u64, Json)> {
        let mut threads: Vec<_> = self.numbers.into_iter().collect();
        threads.sort_unstable_by_key(|&(_, number)| number);
        let mut all = vec![
            ("(no thread)".to_owned(), 0, Json::Null),
            ("(other threads)".to_owned(), 0, left_out()),
        ];
        for ((id, name), number) in threads {
            all.push((name, id, self.values.remove(&number).unwrap_or_else(left_out)));
        }
        all
    }
}
