//! Finds frames for the stacks that a process had not yet written.

use super::types::Types;
use crate::module::{Module, Namer};
use crate::read::raw::{self, Cursor, Encoding, Records, Text};
use crate::write::{Frame, FrameKind};

impl Module {
    /// Those in the records of a [`Note::Modules`](super::Note::Modules).
    pub(super) fn all_in(records: &[u8], types: &Types) -> Vec<Self> {
        let metadata = &types.metadata;
        let Some(class) = metadata.index_named(Self::EVENT).map(|it| &metadata[it]) else {
            return Vec::new();
        };
        let events = Records::new(records, 0).filter(|record| record.type_id == class.id);
        let read = |mut cursor: Cursor<'_>| {
            let mut module = Self::default();
            for field in &class.fields {
                match (&*field.name, field.encoding) {
                    ("name", Encoding::String) => module.name = text(&mut cursor)?,
                    ("path", Encoding::String) => module.path = text(&mut cursor)?.into(),
                    ("buildId", Encoding::String) => module.build_id = text(&mut cursor)?,
                    ("fingerprint", Encoding::String) => module.fingerprint = text(&mut cursor)?,
                    ("bias", Encoding::Long) => module.bias = cursor.varint().ok()?,
                    ("start", Encoding::Long) => module.addresses.start = cursor.varint().ok()?,
                    ("end", Encoding::Long) => module.addresses.end = cursor.varint().ok()?,
                    _ => metadata.skip_field(field, &mut cursor).ok()?,
                }
            }
            Some(module)
        };
        events.filter_map(|record| read(record.cursor(records))).collect()
    }
}

/// The frames of the call that returns to this address. There is at least one.
pub(super) fn of_address(
    return_address: u64,
    modules: &[Module],
    name: Namer<'_>,
) -> Vec<(Frame, bool)> {
    // The call's last byte, because the next one may belong to another line.
    let address = return_address.saturating_sub(1);
    let Some(module) = modules.iter().find(|module| module.addresses.contains(&address)) else {
        return vec![(Frame::of_address("", address), false)];
    };
    let offset = address.wrapping_sub(module.bias);
    let mut frames = name(module, offset);
    if frames.is_empty() {
        frames.push((Frame::of_address(&module.name, offset), false));
    }
    frames
}

/// A stack as the process has named it in this chunk, and whether it was deeper.
pub(super) fn named_in(chunk: &raw::Chunk, key: u64) -> Option<(Vec<Frame>, bool)> {
    let classes =
        ["jdk.types.StackTrace", "jdk.types.Method", "java.lang.Class", "jdk.types.Symbol"];
    let [stacks, methods, classes, symbols] =
        classes.map(|name| chunk.metadata().index_named(name));
    let entry = |class: Option<_>, key| {
        let value = chunk.pools().get(class?, key)?.value();
        Some(Cursor::new(&chunk.bytes()[..value.end], value.start))
    };
    let mut stack = entry(stacks, key)?;
    let truncated = stack.byte().ok()? != 0;
    let frames = (0..stack.count().ok()?).map(|_| {
        let [method, line, _bytecode, kind] = numbers(&mut stack)?;
        let [class, method] = numbers(&mut entry(methods, method)?)?;
        let [_loader, class] = numbers(&mut entry(classes, class)?)?;
        let name =
            |key| text(&mut entry(symbols, key)?).filter(|it| !it.is_empty()).map(Into::into);
        let kinds = [FrameKind::Rust, FrameKind::Inlined, FrameKind::Native];
        let kind = kinds.into_iter().find(|&each| each as u64 + 1 == kind)?;
        let line = i32::try_from(line).ok().map(i32::cast_unsigned);
        Some(Frame { class: name(class)?, method: name(method)?, line, kind })
    });
    Some((frames.collect::<Option<_>>()?, truncated))
}

fn numbers<const N: usize>(cursor: &mut Cursor<'_>) -> Option<[u64; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = cursor.varint().ok()?;
    }
    Some(numbers)
}

fn text(cursor: &mut Cursor<'_>) -> Option<String> {
    match cursor.text().ok()? {
        Text::Inline(text) => Some(text.into()),
        Text::Null | Text::Key(_) => Some(String::new()),
    }
}
