//! The hash function for addresses, which come from the program and never from its input.

use std::hash::{BuildHasherDefault, Hasher};

/// The hasher for maps whose keys are addresses or stack ids.
pub(crate) type AddressHash = BuildHasherDefault<AddressHasher>;

#[derive(Debug, Default)]
pub(crate) struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.write_u64(byte.into());
        }
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Folds `word` into `hash`, so that every bit of the result depends on both.
#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// Hashes a sequence, in two lanes so that their multiplications overlap.
pub(super) fn hash_all(addresses: &[usize]) -> u64 {
    let (pairs, rest) = addresses.as_chunks::<2>();
    let mut even = addresses.len() as u64;
    let mut odd = 0x2545_f491_4f6c_dd1d;
    for &[first, second] in pairs {
        even = mix(even, first as u64);
        odd = mix(odd, second as u64);
    }
    mix(mix(even, rest.first().map_or(0, |&last| last as u64)), odd.rotate_left(32))
}
