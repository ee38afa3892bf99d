//! Encodes one event into a slice, on the committing thread.

use std::fmt::{self, Write};
use std::thread::Thread;

use super::record::StringTag;
use super::{ThreadKey, TypeId};
use crate::varint::{self, MAX_LEN};

/// The most bytes of one string. A longer one is cut, and ends in `…`.
pub const STRING_LIMIT: usize = 64 * 1024;

const CUT_MARK: &str = "…";

/// A tag, and a length of up to [`STRING_LIMIT`].
const STRING_HEAD: usize = 4;

const HEAD_ROOM: usize = 64 + MAX_LEN;

/// A write may ask for this much more room than it uses.
const SLACK: usize = 64;

/// The fields that every event begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventHead {
    /// The event's type.
    pub type_id: TypeId,
    /// Its start, in ticks.
    pub start: i64,
    /// Its length, in ticks.
    pub duration: i64,
    /// The committing thread.
    pub thread: ThreadKey,
    /// The key of its stack trace, or 0.
    pub stack: u64,
}

/// An event did not fit. It will in this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NeedsRoom(pub usize);

/// Writes an event's own fields at the start of a slice, as [`Encoder::run`] does.
pub type Fields<'a> = &'a dyn Fn(&mut [u8]) -> usize;

/// Writes an event's record at the start of `room`, and returns its size.
#[inline(always)]
pub fn put_event(room: &mut [u8], head: EventHead, fields: Fields<'_>) -> Result<usize, NeedsRoom> {
    let Some(head_room) = room.first_chunk_mut() else {
        return Err(NeedsRoom(HEAD_ROOM + fields(&mut []) + SLACK));
    };
    let head_len = put_head(head_room, head);
    let len = head_len + fields(&mut room[head_len..]);
    match room.get_mut(..len) {
        Some([size, ..]) if len < 0x80 => {
            *size = len as u8;
            Ok(len)
        }
        _ => finish_large(room, len),
    }
}

/// Leaves the first byte for the size, which is all that it takes in most events.
#[inline(always)]
fn put_head(room: &mut [u8; HEAD_ROOM], head: EventHead) -> usize {
    /// A head is shorter than 64 bytes. Saying so with a mask spares the bounds checks.
    #[inline(always)]
    fn at(room: &mut [u8; HEAD_ROOM], len: usize) -> &mut [u8; MAX_LEN] {
        room[len & 63..].first_chunk_mut().expect("there is room after any masked length")
    }
    let mut len = 1;
    len += varint::put(at(room, len), head.type_id.0.into());
    len += varint::put_padded(at(room, len), head.start.cast_unsigned());
    len += varint::put(at(room, len), head.duration.cast_unsigned());
    len += varint::put(at(room, len), head.thread.0);
    len += varint::put(at(room, len), head.stack);
    len & 63
}

/// Writes an event's own fields, in their declared order.
///
/// No write fails. Once the room is spent, the encoder only counts.
#[derive(Debug)]
pub struct Encoder<'a> {
    room: &'a mut [u8],
    len: usize,
}

impl<'a> Encoder<'a> {
    /// Lets `fields` write at the start of `room`, and returns how many bytes that took. If that is
    /// more than there are, it is about how many another try needs.
    #[inline(always)]
    pub fn run(room: &'a mut [u8], fields: impl FnOnce(&mut Self)) -> usize {
        let mut this = Self { room, len: 0 };
        fields(&mut this);
        this.len
    }

    /// Writes a `boolean`.
    #[inline]
    pub fn boolean(&mut self, value: bool) {
        self.raw([value.into()]);
    }

    /// Writes a `short` or an `int`.
    #[inline]
    pub fn int(&mut self, value: i32) {
        self.varint(value.cast_unsigned().into());
    }

    /// Writes a `long`.
    #[inline]
    pub fn long(&mut self, value: i64) {
        self.varint(value.cast_unsigned());
    }

    /// Writes a `float`.
    #[inline]
    pub fn float(&mut self, value: f32) {
        self.raw(value.to_be_bytes());
    }

    /// Writes a `double`.
    #[inline]
    pub fn double(&mut self, value: f64) {
        self.raw(value.to_be_bytes());
    }

    /// Writes a string.
    #[inline]
    pub fn string(&mut self, value: &str) {
        self.len += put_string(rest(self.room, self.len), value);
    }

    /// Writes the string that is null.
    #[inline]
    pub fn null(&mut self) {
        self.raw([StringTag::NULL]);
    }

    /// Writes bytes as a string of hex digits.
    #[inline]
    pub fn hex(&mut self, bytes: &[u8]) {
        self.display(&Hex(bytes));
    }

    /// Writes a value as a string. It may be formatted more than once, so this is not for users'
    /// `Display` impls.
    #[inline]
    pub fn display(&mut self, value: &dyn fmt::Display) {
        self.len += put_display(rest(self.room, self.len), value);
    }

    /// Writes a thread, with its name, which [`buffer`](crate::buffer) later moves to the pool.
    #[inline]
    pub fn thread(&mut self, thread: Option<&Thread>) {
        self.varint(thread.map_or(ThreadKey::NONE, |thread| thread.id().into()).0);
        self.string(thread.and_then(Thread::name).unwrap_or_default());
    }

    #[inline(always)]
    fn raw<const N: usize>(&mut self, bytes: [u8; N]) {
        if let Some(room) = rest(self.room, self.len).first_chunk_mut() {
            *room = bytes;
        }
        self.len += N;
    }

    #[inline(always)]
    fn varint(&mut self, value: u64) {
        self.len += match rest(self.room, self.len).first_chunk_mut() {
            Some(room) => varint::put(room, value),
            None => MAX_LEN,
        };
    }
}

// What is out of line takes a slice and returns a length, so that the encoder stays in registers.
// Each returns more than the slice's length if it could not write.

#[inline(always)]
fn rest(room: &mut [u8], used: usize) -> &mut [u8] {
    room.get_mut(used..).unwrap_or_default()
}

#[inline(never)]
fn put_string(room: &mut [u8], value: &str) -> usize {
    let (bytes, len) = (value.as_bytes(), value.len());
    let (1..=32, Some([tag, size, text @ ..])) = (len, room.first_chunk_mut::<34>()) else {
        return put_other_string(room, value);
    };
    (*tag, *size) = (StringTag::UTF8, len as u8);
    // Two copies of a fixed size, which may overlap, are quicker than a call to `memcpy`.
    let mut copy_ends = |size: usize| {
        text[..size].copy_from_slice(&bytes[..size]);
        text[len - size..len].copy_from_slice(&bytes[len - size..]);
    };
    match len {
        16.. => copy_ends(16),
        8.. => copy_ends(8),
        4.. => copy_ends(4),
        2.. => copy_ends(2),
        _ => copy_ends(1),
    }
    2 + len
}

#[inline(never)]
fn put_other_string(room: &mut [u8], value: &str) -> usize {
    if value.len() > STRING_LIMIT {
        return put_display(room, &value);
    }
    let (head, head_len) = string_head(value.len());
    let len = head_len + value.len();
    if let Some(room) = room.get_mut(..len) {
        room[..head_len].copy_from_slice(&head[..head_len]);
        room[head_len..].copy_from_slice(value.as_bytes());
    }
    len
}

fn string_head(len: usize) -> ([u8; 1 + MAX_LEN], usize) {
    let mut head = [StringTag::EMPTY; 1 + MAX_LEN];
    if len == 0 {
        return (head, 1);
    }
    let [tag, size @ ..] = &mut head;
    *tag = StringTag::UTF8;
    let head_len = 1 + varint::put(size, len as u64);
    (head, head_len)
}

#[inline(never)]
fn put_display(room: &mut [u8], value: &dyn fmt::Display) -> usize {
    let mut text = Capped { room: rest(room, STRING_HEAD), len: 0 };
    let is_cut = write!(text, "{value}").is_err();
    let mut len = text.len;
    if STRING_HEAD + len > room.len() {
        return STRING_HEAD + len;
    }
    if is_cut && len == STRING_LIMIT {
        let text = &mut room[STRING_HEAD..];
        let begins_char = |&at: &usize| text[at] & 0xc0 != 0x80;
        let end = (0..=len - CUT_MARK.len()).rfind(begins_char).unwrap_or(0);
        len = end + CUT_MARK.len();
        text[end..len].copy_from_slice(CUT_MARK.as_bytes());
    }
    let (head, head_len) = string_head(len);
    room.copy_within(STRING_HEAD..STRING_HEAD + len, head_len);
    room[..head_len].copy_from_slice(&head[..head_len]);
    head_len + len
}

/// Takes text up to the limit, and then fails.
struct Capped<'a> {
    room: &'a mut [u8],
    len: usize,
}

impl Write for Capped<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let taken = text.len().min(STRING_LIMIT - self.len);
        if let Some(room) = self.room.get_mut(self.len..self.len + taken) {
            room.copy_from_slice(&text.as_bytes()[..taken]);
        }
        self.len += taken;
        if taken == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

struct Hex<'a>(&'a [u8]);

impl fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [[0; 2]; 64];
        self.0.chunks(digits.len()).try_for_each(|bytes| {
            for (pair, byte) in digits.iter_mut().zip(bytes) {
                *pair = [byte >> 4, byte & 15].map(|half| b"0123456789abcdef"[usize::from(half)]);
            }
            f.write_str(str::from_utf8(digits[..bytes.len()].as_flattened()).unwrap_or_default())
        })
    }
}

#[inline(never)]
fn finish_large(room: &mut [u8], len: usize) -> Result<usize, NeedsRoom> {
    let size = varint::record_size(len - 1);
    let room = room.get_mut(..size).ok_or(NeedsRoom(size + HEAD_ROOM + SLACK))?;
    let mut prefix = [0; MAX_LEN];
    let prefix_len = varint::put(&mut prefix, size as u64);
    room.copy_within(1..len, prefix_len);
    room[..prefix_len].copy_from_slice(&prefix[..prefix_len]);
    Ok(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: EventHead = EventHead {
        type_id: TypeId(40),
        start: 2000,
        duration: 500,
        thread: ThreadKey(2),
        stack: 0,
    };

    /// Tries in `room` bytes, and again in as many as the encoder asks for.
    fn encode(room: usize, fields: impl Fn(&mut Encoder<'_>)) -> Vec<u8> {
        let attempt = |room| {
            let mut bytes = vec![0xee; room];
            let written = put_event(&mut bytes, HEAD, &|room| Encoder::run(room, &fields));
            written.map(|len| bytes[..len].to_vec())
        };
        attempt(room).or_else(|NeedsRoom(room)| attempt(room)).unwrap()
    }

    fn last_string(record: &[u8]) -> &str {
        let (_, _, mut fields) = crate::buffer::split_event(record).unwrap();
        let text = crate::buffer::take_string(&mut fields).unwrap();
        assert_eq!(fields, []);
        str::from_utf8(text).unwrap()
    }

    #[test]
    fn an_event_has_its_known_bytes() {
        let start = [0xd0, 0x8f, 0x80, 0x80, 0x80, 0x80, 0x80, 0];
        let expected = [&[18, 40][..], &start, &[0xf4, 3, 2, 0, 3, 2, b'h', b'i']].concat();
        assert_eq!(encode(100, |out| out.string("hi")), expected);
    }

    #[test]
    fn the_bytes_do_not_depend_on_the_room() {
        for len in 0..150 {
            let text = &"abcdefg".repeat(30)[..len];
            let fields = |out: &mut Encoder<'_>| {
                out.string(text);
                out.display(&text);
                out.double(0.5);
                out.long(1);
            };
            let expected = encode(1000, fields);
            for room in 0..expected.len() + SLACK {
                assert_eq!(encode(room, fields), expected);
            }
            assert_eq!(last_string(&encode(0, |out| out.string(text))), text);
        }
    }

    #[test]
    fn a_string_past_the_limit_is_cut_between_characters() {
        let whole = "x".repeat(STRING_LIMIT);
        assert_eq!(last_string(&encode(0, |out| out.string(&whole))), whole);
        assert_eq!(last_string(&encode(0, |out| out.display(&whole))), whole);
        for lead in ["x", "xx", "xxx", "xxxx"] {
            let long = format!("{lead}{}", "🦀".repeat(STRING_LIMIT / 4));
            let record = encode(0, |out| out.string(&long));
            let cut = last_string(&record);
            assert!(long.starts_with(cut.strip_suffix('…').unwrap()));
            assert!((STRING_LIMIT - 3..=STRING_LIMIT).contains(&cut.len()));
        }
    }

    #[test]
    fn bytes_become_hex() {
        assert_eq!(last_string(&encode(0, |out| out.hex(&[0x0f; 65]))), "0f".repeat(65));
    }
}
