//! Encodes one event into a slice, on the committing thread.

use std::fmt::{self, Write};
use std::thread::Thread;

use super::ThreadKey;
use super::record::StringTag;
use crate::varint::{self, MAX_LEN, Packed};

/// The most bytes of one string. A longer one is cut, and ends in `…`.
pub const STRING_LIMIT: usize = 64 * 1024;

const CUT_MARK: &str = "…";

/// A tag, and a length of up to [`STRING_LIMIT`].
const STRING_HEAD: usize = 4;

/// The longest string that is copied without a call.
const SHORT: usize = 32;

/// More than the longest [`EventHead`].
const HEAD_ROOM: usize = 64;

/// A write may ask for this much more room than it uses.
const SLACK: usize = 64;

/// The fields that every event begins with.
#[derive(Clone, Copy, Debug)]
pub struct EventHead {
    /// The event's [`TypeId`](super::TypeId).
    pub type_id: Packed,
    /// The event's start, in ticks.
    pub start: i64,
    /// The event's length, in ticks.
    pub duration: i64,
    /// The committing thread's [`ThreadKey`].
    pub thread: Packed,
    /// The key of the event's stack trace, or 0.
    pub stack: Packed,
    /// The id of the scope in which the event began, or 0.
    pub scope: Packed,
}

/// The error for an event that did not fit. It holds a number of bytes that is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NeedsRoom(pub usize);

/// Writes an event's own fields.
pub type Fields<'a> = &'a dyn Encode;

/// A closure behind one method. A `dyn Fn` has three, which every event type would compile and keep.
pub trait Encode {
    /// Calls the closure.
    fn encode(&self, out: &mut Encoder<'_>);
}

impl<F: Fn(&mut Encoder<'_>)> Encode for F {
    #[inline(always)]
    fn encode(&self, out: &mut Encoder<'_>) {
        self(out);
    }
}

/// Writes an event's record at the start of `room`, and returns its size.
#[inline(always)]
pub fn put_event(room: &mut [u8], head: EventHead, fields: Fields<'_>) -> Result<usize, NeedsRoom> {
    let Some(head_room) = room.first_chunk_mut() else { return Err(NeedsRoom(HEAD_ROOM)) };
    let head_len = put_head(head_room, head);
    let len = Encoder::run(room, head_len, fields)?;
    if len >= 0x80 {
        return finish_large(room, len);
    }
    room[0] = len as u8;
    Ok(len)
}

/// Writes the head, and returns where it ends. The first byte is left for the record's size, which
/// needs no more in most events.
#[inline(always)]
fn put_head(room: &mut [u8; HEAD_ROOM], head: EventHead) -> usize {
    #[inline(always)]
    fn at(room: &mut [u8; HEAD_ROOM], len: usize) -> &mut [u8; MAX_LEN] {
        room[len..].first_chunk_mut().expect("the compiler can tell that the longest head fits")
    }
    let mut len = 1;
    len += head.type_id.put(at(room, len));
    len += varint::put_padded(at(room, len), head.start.cast_unsigned());
    len += varint::put(at(room, len), head.duration.cast_unsigned());
    len += head.thread.put(at(room, len));
    len += head.stack.put(at(room, len));
    len += head.scope.put(at(room, len));
    len
}

/// Writes an event's own fields, in their declared order.
///
/// No write fails. What does not fit is only counted.
#[derive(Debug)]
pub struct Encoder<'a> {
    room: &'a mut [u8],
    /// The bytes needed so far. This is more than the room has once a value has not fitted.
    len: usize,
}

impl Encoder<'_> {
    /// Lets `fields` write into `room` after `start` bytes, and returns where they end.
    #[inline(always)]
    pub fn run(room: &mut [u8], start: usize, fields: Fields<'_>) -> Result<usize, NeedsRoom> {
        let size = room.len();
        let mut this = Encoder { room, len: start };
        fields.encode(&mut this);
        if this.len <= size { Ok(this.len) } else { Err(NeedsRoom(this.len + SLACK)) }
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
    #[inline(never)]
    pub fn string(&mut self, value: &str) {
        if !(1..=SHORT).contains(&value.len()) {
            return self.string_slow_path(value);
        }
        let Some(room) = self.next() else { return self.string_slow_path(value) };
        put_short_string(room, value.as_bytes());
        self.len += 2 + value.len();
    }

    #[cold]
    #[inline(never)]
    fn string_slow_path(&mut self, value: &str) {
        self.len += put_string(self.rest(), value);
    }

    /// Writes a string of a few bytes that is known at compile time.
    #[inline(always)]
    pub fn literal<const N: usize>(&mut self, text: &[u8; N]) {
        const { assert!(0 < N && N < 0x80) };
        if let Some([tag, size, room @ ..]) = self.rest().get_mut(..2 + N) {
            *tag = StringTag::UTF8;
            *size = N as u8;
            room.copy_from_slice(text);
        }
        self.len += 2 + N;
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
    pub fn display(&mut self, value: &dyn fmt::Display) {
        self.len += put_display(self.rest(), value);
    }

    /// Writes a thread, with its name, which [`buffer`](crate::buffer) later moves to the pool.
    #[inline]
    pub fn thread(&mut self, thread: Option<&Thread>) {
        self.varint(thread.map_or(ThreadKey::NONE, |thread| thread.id().into()).0);
        self.string(thread.and_then(Thread::name).unwrap_or_default());
    }

    /// Writes fields that another encoder has written.
    pub fn encoded(&mut self, fields: &[u8]) {
        if let Some(room) = self.rest().get_mut(..fields.len()) {
            room.copy_from_slice(fields);
        }
        self.len += fields.len();
    }

    #[inline(always)]
    fn raw<const N: usize>(&mut self, bytes: [u8; N]) {
        if let Some(room) = self.next() {
            *room = bytes;
        }
        self.len += N;
    }

    /// Out of line, like `string`, so that a field adds no more than a call to its type's code.
    #[inline(never)]
    fn varint(&mut self, value: u64) {
        let Some(room) = self.next() else { return self.count_overflow(MAX_LEN) };
        self.len += varint::put(room, value);
    }

    #[cold]
    #[inline(never)]
    fn count_overflow(&mut self, len: usize) {
        self.len += len;
    }

    #[inline(always)]
    fn next<const N: usize>(&mut self) -> Option<&mut [u8; N]> {
        self.room.get_mut(self.len..)?.first_chunk_mut()
    }

    #[inline(always)]
    fn rest(&mut self) -> &mut [u8] {
        self.room.get_mut(self.len..).unwrap_or_default()
    }
}

#[inline(always)]
fn put_short_string([tag, size, text @ ..]: &mut [u8; 2 + SHORT], bytes: &[u8]) {
    let len = bytes.len();
    *tag = StringTag::UTF8;
    *size = len as u8;
    // Two copies of a fixed size, which may overlap, are quicker than a call to `memcpy`.
    let mut copy_ends = |size: usize| {
        text[..size].copy_from_slice(&bytes[..size]);
        text[len - size..len].copy_from_slice(&bytes[len - size..]);
    };
    if len >= 8 {
        if len >= 16 { copy_ends(16) } else { copy_ends(8) }
    } else if len >= 4 {
        copy_ends(4);
    } else {
        copy_ends(1);
        text[len / 2] = bytes[len / 2];
    }
}

/// Writes a string, and returns its size. If the size is more than the room, nothing was written.
fn put_string(room: &mut [u8], value: &str) -> usize {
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

/// Writes a value as a string, and returns the room that it needs, which may be more than there is.
fn put_display(room: &mut [u8], value: &dyn fmt::Display) -> usize {
    let mut text = LimitedText { room: room.get_mut(STRING_HEAD..).unwrap_or_default(), len: 0 };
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
struct LimitedText<'a> {
    room: &'a mut [u8],
    len: usize,
}

impl Write for LimitedText<'_> {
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

/// Moves a record whose size takes more than one byte, and writes the size in front of it.
#[cold]
#[inline(never)]
fn finish_large(room: &mut [u8], len: usize) -> Result<usize, NeedsRoom> {
    let size = varint::record_size(len - 1);
    let room = room.get_mut(..size).ok_or(NeedsRoom(size + SLACK))?;
    let mut prefix = [0; MAX_LEN];
    let prefix_len = varint::put(&mut prefix, size as u64);
    room.copy_within(1..len, prefix_len);
    room[..prefix_len].copy_from_slice(&prefix[..prefix_len]);
    Ok(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries in `room` bytes, and again in as many as the encoder asks for.
    fn encode(mut room: usize, fields: impl Fn(&mut Encoder<'_>)) -> Vec<u8> {
        let [type_id, thread, stack, scope] = [40, 2, 0, 7].map(Packed::new);
        let head = EventHead { type_id, start: 2000, duration: 500, thread, stack, scope };
        for _ in ["the head", "the fields", "all"] {
            let mut bytes = vec![0xee; room];
            match put_event(&mut bytes, head, &fields) {
                Ok(len) => return bytes[..len].to_vec(),
                Err(NeedsRoom(needed)) => room = needed,
            }
        }
        panic!("{room} bytes were asked for in vain");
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
        let expected = [&[19, 40][..], &start, &[0xf4, 3, 2, 0, 7, 3, 2, b'h', b'i']].concat();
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
