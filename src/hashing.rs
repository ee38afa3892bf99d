//! Fast hash maps with a random seed.
//!
//! `foldhash` makes its own seed under a spin lock, which a child of `fork` could find locked
//! forever. So these maps use its hash functions with a seed of ours.

use std::hash::{BuildHasher, RandomState};

use foldhash::{SharedSeed, fast, quality};
use jfr_core::Lazy;

static SEEDS: Lazy<Seeds> =
    Lazy::new(|| Seeds { shared: SharedSeed::from_u64(random()), of_high_quality: random() });

struct Seeds {
    shared: SharedSeed,
    of_high_quality: u64,
}

pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, Seeded>;
pub(crate) type HashSet<T> = std::collections::HashSet<T, Seeded>;

/// Builds the hashers of one map.
#[derive(Clone, Debug)]
pub(crate) struct Seeded(fast::SeedableRandomState);

impl Default for Seeded {
    fn default() -> Self {
        Self(fast::SeedableRandomState::with_seed(random(), &SEEDS.shared))
    }
}

impl BuildHasher for Seeded {
    type Hasher = fast::FoldHasher<'static>;

    #[inline(always)]
    fn build_hasher(&self) -> Self::Hasher {
        self.0.build_hasher()
    }
}

/// Builds hashers whose results collide so rarely that they can serve as keys. All have one seed.
pub(crate) struct HighQuality;

impl BuildHasher for HighQuality {
    type Hasher = quality::FoldHasher<'static>;

    #[inline(always)]
    fn build_hasher(&self) -> Self::Hasher {
        let seeds = &*SEEDS;
        quality::FoldHasher::with_seed(seeds.of_high_quality, &seeds.shared)
    }
}

fn random() -> u64 {
    RandomState::new().hash_one(())
}
