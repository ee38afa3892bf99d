//! Events as they lie in a thread's buffer.
//!
//! They are finished records, with one exception: a field that holds a thread carries the thread's
//! name as well, which [`pool_threads`] moves to the chunk's pool.

use jfr_annotations::{FieldDeclaration, FieldKind};

use crate::varint::take;
use crate::write::{Payload, Pools, StringTag, ThreadKey, TypeId};

/// What the recorder reads of every event.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    /// Its type.
    pub type_id: TypeId,
    /// When it began, in ticks.
    pub start: i64,
    /// How many ticks it took.
    pub duration: i64,
    /// The key of its stack trace, or 0.
    pub stack: u64,
}

/// Reads the event with which `bytes` begin: its size, its head, and the bytes of its own fields.
#[inline(always)]
pub fn split_event(bytes: &[u8]) -> Option<(usize, Head, &[u8])> {
    let mut rest = bytes;
    let size = usize::try_from(take(&mut rest)?).ok()?;
    let type_id = TypeId(take(&mut rest)? as u32);
    let start = take_padded(&mut rest)?.cast_signed();
    let (duration, _thread) = (take(&mut rest)?.cast_signed(), take(&mut rest)?);
    let (stack, _scope) = (take(&mut rest)?, take(&mut rest)?);
    let head = Head { type_id, start, duration, stack };
    Some((size, head, bytes.get(bytes.len() - rest.len()..size)?))
}

/// Takes a varint that is padded to 8 bytes, without a branch for each.
#[inline(always)]
fn take_padded(bytes: &mut &[u8]) -> Option<u64> {
    let (word, rest) = bytes.split_first_chunk()?;
    let word = u64::from_le_bytes(*word);
    if word >> 63 != 0 {
        return take(bytes);
    }
    *bytes = rest;
    let pairs = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let halves = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    Some(halves & 0x0fff_ffff | (halves & 0x0fff_ffff_0000_0000) >> 4)
}

/// Makes a finished record of an event that has fields of the kind [`FieldKind::Thread`].
pub fn pool_threads(
    event: &[u8],
    fields: &[FieldDeclaration],
    pools: &mut Pools,
) -> Option<Vec<u8>> {
    let (size, _, mut rest) = split_event(event)?;
    let mut head = &event[..size - rest.len()];
    take(&mut head)?;
    let mut record = Payload::default();
    record.raw(head);
    for field in fields {
        let before = rest;
        match field.kind {
            FieldKind::Thread => {
                let key = ThreadKey(take(&mut rest)?);
                let name = String::from_utf8_lossy(take_string(&mut rest)?);
                record.varint(pools.mention_thread(key, &name).0);
                continue;
            }
            FieldKind::Float => rest = rest.get(4..)?,
            FieldKind::Double => rest = rest.get(8..)?,
            FieldKind::String => _ = take_string(&mut rest)?,
            FieldKind::Boolean
            | FieldKind::Short
            | FieldKind::Int
            | FieldKind::Long
            | FieldKind::UnsignedLong
            | FieldKind::StackTrace => _ = take(&mut rest)?,
        }
        record.raw(&before[..before.len() - rest.len()]);
    }
    Some(record.to_record())
}

/// Takes a string off the front of `bytes`. Null counts as empty.
pub(crate) fn take_string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = if *bytes.split_off_first()? == StringTag::UTF8 { take(bytes)? } else { 0 };
    bytes.split_off(..usize::try_from(len).ok()?)
}
