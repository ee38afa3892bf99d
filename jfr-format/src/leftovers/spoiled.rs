//! Finds the constants of a chunk that would leave a frame without a name, which stops `jfr print`.
//!
//! Each constant is looked at once, however many others refer to it.

use std::collections::BTreeSet;

use super::frames::{CLASS, METHOD, STACK, SYMBOL, numbers, text, value};
use crate::raw::{Chunk, ClassIndex, Cursor};
use crate::write::{DESCRIPTOR, FRAME_TYPES};

/// Constants by their class and key.
pub(super) type Spoiled = BTreeSet<(ClassIndex, u64)>;

/// Those that are damaged, or that refer to one which is missing or spoiled.
pub(super) fn find(chunk: &Chunk) -> Spoiled {
    let (mut sieve, mut descriptors) = (Sieve { chunk, spoiled: Spoiled::new() }, Keys::default());
    let symbols = sieve.sound(SYMBOL, |key, mut symbol| {
        let text = text(&mut symbol)?;
        let is_descriptor = text == DESCRIPTOR.1;
        descriptors.0.extend(is_descriptor.then_some(key));
        // A mended chunk's new methods rely on its key.
        Some(if key == DESCRIPTOR.0 { is_descriptor } else { !text.is_empty() })
    });
    let kinds = sieve.sound("jdk.types.FrameType", |key, mut kind| {
        let text = text(&mut kind)?;
        Some(FRAME_TYPES.iter().any(|&(kind, name)| kind as u64 + 1 == key && text == name))
    });
    // A class whose loader or package is left out just has none.
    sieve.sound("jdk.types.ClassLoader", |_, mut loader| {
        let [_class, name] = numbers(&mut loader)?;
        Some(symbols.has(name))
    });
    sieve.sound("jdk.types.Package", |_, mut package| {
        let [name] = numbers(&mut package)?;
        Some(symbols.has(name))
    });
    let classes = sieve.sound(CLASS, |_, mut class| {
        let [_loader, name] = numbers(&mut class)?;
        Some(symbols.has(name))
    });
    let methods = sieve.sound(METHOD, |_, mut method| {
        let [class, name, descriptor] = numbers(&mut method)?;
        Some(classes.has(class) && symbols.has(name) && descriptors.has(descriptor))
    });
    sieve.sound(STACK, |_, mut stack| {
        let (_truncated, depth) = (stack.byte().ok()?, stack.count().ok()?);
        let is_named =
            |[method, _line, _bytecode, kind]: [u64; 4]| methods.has(method) && kinds.has(kind);
        // One without frames crashes `jfr view`.
        Some(depth > 0 && (0..depth).all(|_| numbers(&mut stack).is_some_and(is_named)))
    });
    sieve.spoiled
}

struct Sieve<'a> {
    chunk: &'a Chunk,
    spoiled: Spoiled,
}

impl Sieve<'_> {
    /// The keys of this class that pass the test. The others are spoiled.
    fn sound(
        &mut self,
        class: &str,
        mut test: impl FnMut(u64, Cursor<'_>) -> Option<bool>,
    ) -> Keys {
        let mut sound = Keys::default();
        let Some(class) = self.chunk.metadata().index_named(class) else { return sound };
        // Of several with one key, only the first counts.
        for same in self.chunk.pools().entries(class).chunk_by(|a, b| a.key == b.key) {
            let key = same[0].key;
            // To a reader, a reference to 0 is none.
            if key != 0 && test(key, value(self.chunk, same[0])) == Some(true) {
                sound.0.push(key);
            } else {
                self.spoiled.insert((class, key));
            }
        }
        sound
    }
}

/// In rising order.
#[derive(Default)]
struct Keys(Vec<u64>);

impl Keys {
    #[inline]
    fn has(&self, key: u64) -> bool {
        // The recorder counts from 1, which often saves the search.
        self.0.get(key.wrapping_sub(1) as usize) == Some(&key) || self.0.binary_search(&key).is_ok()
    }
}
