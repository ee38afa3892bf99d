//! Events as they lie in a thread's buffer.
//!
//! They are finished records, with one exception: a field that holds a thread carries the thread's
//! name as well, which [`pool_threads`] moves to the chunk's pool.

use jfr_annotations::{FieldDeclaration, FieldKind};

use crate::varint::take;
use crate::write::{Payload, Pools, StringTag, ThreadKey, TypeId};

/// What an event needs its chunk to declare.
#[derive(Clone, Copy, Debug)]
pub struct References {
    /// Its type.
    pub type_id: TypeId,
    /// The key of its stack trace, or 0.
    pub stack: u64,
}

/// Reads the event with which `bytes` begin: its size, what its head refers to, and the bytes of its
/// own fields.
#[inline(always)]
pub fn split_event(bytes: &[u8]) -> Option<(usize, References, &[u8])> {
    let mut rest = bytes;
    let size = usize::try_from(take(&mut rest)?).ok()?;
    let type_id = TypeId(take(&mut rest)? as u32);
    // The start is padded to 8 bytes, so only its last says whether there is a ninth.
    let start = 8 + usize::from(*rest.get(7)? >> 7);
    rest = rest.get(start..)?;
    let (_duration, _thread, stack) = (take(&mut rest)?, take(&mut rest)?, take(&mut rest)?);
    let _scope = take(&mut rest)?;
    Some((size, References { type_id, stack }, bytes.get(bytes.len() - rest.len()..size)?))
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
