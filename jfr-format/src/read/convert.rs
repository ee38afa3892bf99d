//! The Rust types that a field can be read as.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use super::{Array, Error, ErrorKind, StackTrace, Struct, Thread, Value};
use crate::raw::Slot;

/// A type that [`Event::get`](super::Event::get) can give. It cannot be implemented elsewhere.
///
/// | type | from |
/// |---|---|
/// | any integer type | an integer that fits; for a time, the recorded number in the field's unit |
/// | `f64`, `f32` | a float; an integer, rounded if need be |
/// | `bool` | a boolean, or the string `true` or `false`, which is how an `Option<bool>` is recorded |
/// | `String`, `Cow<str>` | a string |
/// | `char` | a Java `char`, or a string of one character |
/// | [`Duration`] | a length of time that is not negative |
/// | [`SystemTime`] | a point in time |
/// | [`Thread`], [`StackTrace`], [`Struct`], [`Array`] | such a value |
/// | [`Value`] | anything |
/// | `Option<T>` | the same as `T`, and `None` from null or N/A |
///
/// The format's N/A is NaN, or the smallest 32-bit or 64-bit integer. Read as a plain number, it is
/// just that number.
#[diagnostic::on_unimplemented(
    message = "a field cannot be read as `{Self}`",
    note = "use a number, `bool`, `String`, `Cow<str>`, `Duration`, `SystemTime` or `Value`"
)]
pub trait FromField<'a>: Convert<'a> {}

mod sealed {
    use super::Slot;

    pub trait Convert<'a>: Sized {
        /// The type's name in an error.
        const NAME: &'static str;

        fn from_slot(slot: Slot<'a>) -> Option<Self>;

        fn from_null() -> Option<Self> {
            None
        }
    }
}

use sealed::Convert;

macro_rules! conversions {
    ($($name:literal $type:ty: |$slot:ident| $body:expr;)*) => {$(
        impl<'a> FromField<'a> for $type {}

        impl<'a> Convert<'a> for $type {
            const NAME: &'static str = $name;

            #[inline]
            fn from_slot($slot: Slot<'a>) -> Option<Self> {
                $body
            }
        }
    )*};
}

macro_rules! variant {
    ($variant:ident, $value:expr) => {
        if let Value::$variant(inner) = $value { Some(inner) } else { None }
    };
}

conversions! {
    "u8" u8: |slot| slot.integer()?.try_into().ok();
    "u16" u16: |slot| slot.integer()?.try_into().ok();
    "u32" u32: |slot| slot.integer()?.try_into().ok();
    "u64" u64: |slot| slot.integer()?.try_into().ok();
    "u128" u128: |slot| slot.integer().map_or_else(|| parsed(slot), |value| value.try_into().ok());
    "usize" usize: |slot| slot.integer()?.try_into().ok();
    "i8" i8: |slot| slot.integer()?.try_into().ok();
    "i16" i16: |slot| slot.integer()?.try_into().ok();
    "i32" i32: |slot| slot.integer()?.try_into().ok();
    "i64" i64: |slot| slot.integer()?.try_into().ok();
    "i128" i128: |slot| slot.integer().or_else(|| parsed(slot));
    "isize" isize: |slot| slot.integer()?.try_into().ok();
    "f32" f32: |slot| float(slot).map(|value| value as f32);
    "f64" f64: |slot| float(slot);
    "bool" bool: |slot| variant!(Bool, slot.recorded()).or_else(|| parsed(slot));
    "char" char: |slot| variant!(Char, slot.recorded()).or_else(|| parsed(slot));
    "String" String: |slot| variant!(String, slot.recorded()).map(Cow::into_owned);
    "Cow<str>" Cow<'a, str>: |slot| variant!(String, slot.recorded());
    "Duration" Duration: |slot| variant!(Duration, slot.value());
    "SystemTime" SystemTime: |slot| variant!(Time, slot.value());
    "Struct" Struct<'a>: |slot| variant!(Struct, slot.recorded());
    "Array" Array<'a>: |slot| variant!(Array, slot.recorded());
    "Thread" Thread<'a>: |slot| Thread::new(Struct::from_slot(slot)?);
    "StackTrace" StackTrace<'a>: |slot| StackTrace::new(Struct::from_slot(slot)?);
}

impl<'a> FromField<'a> for Value<'a> {}

impl<'a> Convert<'a> for Value<'a> {
    const NAME: &'static str = "Value";

    fn from_slot(slot: Slot<'a>) -> Option<Self> {
        Some(slot.value())
    }

    fn from_null() -> Option<Self> {
        Some(Self::Null)
    }
}

impl<'a, T: FromField<'a>> FromField<'a> for Option<T> {}

impl<'a, T: FromField<'a>> Convert<'a> for Option<T> {
    const NAME: &'static str = T::NAME;

    #[inline]
    fn from_slot(slot: Slot<'a>) -> Option<Self> {
        if slot.is_absent(&slot.recorded()) { Some(None) } else { T::from_slot(slot).map(Some) }
    }

    fn from_null() -> Option<Self> {
        Some(None)
    }
}

/// The value, unless it is null, N/A or of another type.
pub(super) fn optional<'a, T: FromField<'a>>(slot: Slot<'a>) -> Option<T> {
    Option::<T>::from_slot(slot).flatten()
}

fn float(slot: Slot<'_>) -> Option<f64> {
    match slot.recorded() {
        Value::Float(value) => Some(value.into()),
        Value::Double(value) => Some(value),
        Value::Int(value) => Some(value as f64),
        Value::Unsigned(value) => Some(value as f64),
        _ => None,
    }
}

/// A value that is recorded as text because the format has no type that is wide enough.
fn parsed<T: std::str::FromStr>(slot: Slot<'_>) -> Option<T> {
    variant!(String, slot.recorded())?.parse().ok()
}

/// The error for a field that cannot be read as a `T`.
#[cold]
pub(super) fn mismatch<'a, T: FromField<'a>>(
    owner: &str,
    name: &str,
    slot: Option<Slot<'a>>,
) -> Error {
    let owner = owner.escape_debug();
    let wanted = T::NAME;
    let message = match slot.filter(|slot| !matches!(slot.value(), Value::Null)) {
        None => format!("field `{name}` of {owner} is null or N/A: read it as Option<{wanted}>"),
        Some(slot) => {
            let found = slot.field.type_name.escape_debug();
            let detail = match slot.integer() {
                Some(value) => format!(" {value}"),
                None if slot.array => "[]".to_owned(),
                None => String::new(),
            };
            format!("field `{name}` of {owner} holds {found}{detail}, which is no {wanted}")
        }
    };
    Error::new(ErrorKind::WrongType, message)
}
