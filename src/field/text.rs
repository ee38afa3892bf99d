//! The fields that are recorded as strings.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt::{self, Debug, Display, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::path::{Path, PathBuf};

use super::{Field, Shape};
use crate::runtime::{Encoder, Text};

macro_rules! strings {
    ($($ty:ty),+ => |$value:ident, $out:ident| $encode:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Field for $ty {
            const __SHAPE: Shape = Shape::TEXT;

            #[inline]
            fn __encode(&self, $out: &mut Encoder<'_>) {
                let $value = self;
                $encode;
            }
        }
    )+};
}

strings!(str, String => |text, out| out.string(text));
strings!(char => |c, out| out.string(c.encode_utf8(&mut [0; 4])));
strings!([u8], Vec<u8> => |bytes, out| out.hex(bytes));
strings!(OsStr, OsString => |text, out| os_string(text, out));
strings!(Path, PathBuf => |path, out| os_string(path.as_os_str(), out));
strings!(CStr, CString => |text, out| c_string(text, out));
strings!(IpAddr, Ipv4Addr, Ipv6Addr => |address, out| out.display(address));
strings!(SocketAddr, SocketAddrV4, SocketAddrV6 => |address, out| out.display(address));

#[diagnostic::do_not_recommend]
impl<const N: usize> Field for [u8; N] {
    const __SHAPE: Shape = Shape::TEXT;

    #[inline]
    fn __encode(&self, out: &mut Encoder<'_>) {
        out.hex(self);
    }
}

fn os_string(text: &OsStr, out: &mut Encoder<'_>) {
    match text.to_str() {
        Some(text) => out.string(text),
        None => out.display(&text.display()),
    }
}

fn c_string(text: &CStr, out: &mut Encoder<'_>) {
    match text.to_str() {
        Ok(text) => out.string(text),
        Err(_) => out.display(&Lossy(text.to_bytes())),
    }
}

/// Shows what `String::from_utf8_lossy` gives, without allocating.
struct Lossy<'a>(&'a [u8]);

impl Display for Lossy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            f.write_str(chunk.valid())?;
            if !chunk.invalid().is_empty() {
                f.write_char(char::REPLACEMENT_CHARACTER)?;
            }
        }
        Ok(())
    }
}

/// What a `display` field can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not implement `Display`",
    note = "implement it, or write `#[jfr(debug)]` on a struct's field, or `?name` in `fields(…)`"
)]
pub trait DisplayField {
    /// The value's text, or `None` if its impl panicked and the event is lost.
    fn text(&self) -> Option<Text>;
}

impl<T: Display + ?Sized> DisplayField for T {
    #[inline]
    fn text(&self) -> Option<Text> {
        Text::format(format_args!("{self}"))
    }
}

/// What a `debug` field can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not implement `Debug`",
    note = "derive it, or write `#[jfr(display)]` or `#[jfr(skip)]` on a struct's field, or `%name` in `fields(…)`"
)]
pub trait DebugField {
    /// The value's text, or `None` if its impl panicked and the event is lost.
    fn text(&self) -> Option<Text>;
}

impl<T: Debug + ?Sized> DebugField for T {
    #[inline]
    fn text(&self) -> Option<Text> {
        Text::format(format_args!("{self:?}"))
    }
}
