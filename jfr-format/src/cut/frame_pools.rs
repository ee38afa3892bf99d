//! The pools that a chunk's stack traces are made of.

use crate::raw::{Chunk, ClassIndex, Cursor, Encoding, Text};

/// No file's name, and no address, takes more bytes.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct FramePools<'a> {
    chunk: &'a Chunk,
    pub(super) stacks: ClassIndex,
    pub(super) methods: ClassIndex,
    pub(super) classes: ClassIndex,
    pub(super) loaders: ClassIndex,
    pub(super) packages: ClassIndex,
    pub(super) symbols: ClassIndex,
    pub(super) kinds: ClassIndex,
}

impl<'a> FramePools<'a> {
    /// Finds the pools, if their types have the fields that the recorder gives them.
    pub(super) fn of(chunk: &'a Chunk) -> Option<Self> {
        use Encoding::{Boolean, Int, Key, String, Struct};

        let metadata = chunk.metadata();
        let named = |name| metadata.index_named(&format!("jdk.types.{name}"));
        let stacks = named("StackTrace")?;
        let frames = named("StackFrame")?;
        let methods = named("Method")?;
        let classes = metadata.index_named("java.lang.Class")?;
        let symbols = named("Symbol")?;
        let kinds = named("FrameType")?;
        let loaders = named("ClassLoader")?;
        let packages = named("Package")?;
        let has = |class: ClassIndex, expected: &[Encoding]| {
            let fields = metadata[class].fields.iter().map(|field| (field.encoding, field.array));
            fields.eq(expected.iter().map(|&encoding| (encoding, encoding == Struct(frames))))
        };
        let are_ours = has(stacks, &[Boolean, Struct(frames)])
            && has(frames, &[Key(methods), Int, Int, Key(kinds)])
            && has(methods, &[Key(classes), Key(symbols), Key(symbols), Int, Boolean])
            && has(classes, &[Key(loaders), Key(symbols), Key(packages), Int, Boolean])
            && has(loaders, &[Key(classes), Key(symbols)])
            && has(packages, &[Key(symbols), Key(named("Module")?), Boolean])
            && has(symbols, &[String])
            && has(kinds, &[String]);
        are_ours.then_some(Self {
            chunk,
            stacks,
            methods,
            classes,
            loaders,
            packages,
            symbols,
            kinds,
        })
    }

    pub(super) fn id(&self, class: ClassIndex) -> u64 {
        self.chunk.metadata()[class].id
    }

    pub(super) fn has_method(&self, key: u64) -> bool {
        self.entry(self.methods, key).is_some()
    }

    /// The module's name and the address, if this method is of a frame that has no other name.
    pub(super) fn address(&self, method: u64) -> Option<(String, u64)> {
        let mut method = self.entry(self.methods, method)?;
        let class = method.varint().ok()?;
        let name = method.varint().ok()?;
        let address = u64::from_str_radix(self.symbol(name)?.strip_prefix("0x")?, 16).ok()?;
        let mut class = self.entry(self.classes, class)?;
        let _loader = class.varint().ok()?;
        let name = class.varint().ok()?;
        Some((self.symbol(name)?, address))
    }

    fn symbol(&self, key: u64) -> Option<String> {
        let mut value =
            self.entry(self.symbols, key).filter(|it| it.remaining() <= LONGEST_NAME)?;
        if let Text::Inline(text) = value.text().ok()? { Some(text.into()) } else { None }
    }

    fn entry(&self, class: ClassIndex, key: u64) -> Option<Cursor<'a>> {
        let value = self.chunk.pools().get(class, key)?.value();
        Some(Cursor::new(&self.chunk.bytes()[..value.end], value.start))
    }
}
