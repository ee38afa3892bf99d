//! Finds the constants of a chunk that would leave a frame without a name, which stops `jfr print`.
//!
//! Each constant is looked at once, however many others refer to it.

use std::collections::BTreeSet;

use super::frames::{CLASS, METHOD, STACK, SYMBOL, numbers, text, value};
use crate::raw::{Chunk, ClassIndex, Cursor};
use crate::write::{DESCRIPTOR, FRAME_TYPES};

/// Constants by their class and key.
pub(super) type BrokenConstants = BTreeSet<(ClassIndex, u64)>;

/// The constants that are damaged, or that refer to a missing or broken constant.
pub(super) fn find(chunk: &Chunk) -> BrokenConstants {
    let mut checker = ConstantChecker { chunk, broken: BrokenConstants::new() };
    let mut descriptors = Keys::default();
    let symbols = checker.sound(SYMBOL, |key, mut symbol| {
        let text = text(&mut symbol)?;
        let is_descriptor = text == DESCRIPTOR.1;
        if is_descriptor {
            descriptors.0.push(key);
        }
        // A rebuilt chunk's new methods rely on the descriptor's key.
        Some(if key == DESCRIPTOR.0 { is_descriptor } else { !text.is_empty() })
    });
    let kinds = checker.sound("jdk.types.FrameType", |key, mut kind| {
        let text = text(&mut kind)?;
        Some(FRAME_TYPES.iter().any(|&(kind, name)| kind as u64 + 1 == key && text == name))
    });
    // A class whose loader or package is left out just has none.
    checker.sound("jdk.types.ClassLoader", |_, mut loader| {
        let [_class, name] = numbers(&mut loader)?;
        Some(symbols.has(name))
    });
    checker.sound("jdk.types.Package", |_, mut package| {
        let [name] = numbers(&mut package)?;
        Some(symbols.has(name))
    });
    let classes = checker.sound(CLASS, |_, mut class| {
        let [_loader, name] = numbers(&mut class)?;
        Some(symbols.has(name))
    });
    let methods = checker.sound(METHOD, |_, mut method| {
        let [class, name, descriptor] = numbers(&mut method)?;
        Some(classes.has(class) && symbols.has(name) && descriptors.has(descriptor))
    });
    checker.sound(STACK, |_, mut stack| {
        let _truncated = stack.byte().ok()?;
        let depth = stack.count().ok()?;
        let is_named =
            |[method, _line, _bytecode, kind]: [u64; 4]| methods.has(method) && kinds.has(kind);
        // A stack without frames crashes `jfr view`.
        Some(depth > 0 && (0..depth).all(|_| numbers(&mut stack).is_some_and(is_named)))
    });
    checker.broken
}

struct ConstantChecker<'a> {
    chunk: &'a Chunk,
    broken: BrokenConstants,
}

impl ConstantChecker<'_> {
    /// The keys of this class that pass the test. The others are broken.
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
                self.broken.insert((class, key));
            }
        }
        sound
    }
}

/// Keys of constants, in rising order.
#[derive(Default)]
struct Keys(Vec<u64>);

impl Keys {
    #[inline]
    fn has(&self, key: u64) -> bool {
        // The recorder counts from 1, which often saves the search.
        self.0.get(key.wrapping_sub(1) as usize) == Some(&key) || self.0.binary_search(&key).is_ok()
    }
}
