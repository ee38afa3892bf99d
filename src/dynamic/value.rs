//! The value of a field whose kind is not known at compile time.

use std::fmt;

/// The value of one field. Numbers, `bool`, `&str` and `Option`s of them convert with `into`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value. Each [`Kind`](super::Kind) says how that is recorded.
    Missing,
    /// True or false.
    Bool(bool),
    /// A signed integer.
    Integer(i64),
    /// An unsigned integer.
    Unsigned(u64),
    /// A floating-point number.
    Float(f64),
    /// A string, which is cut at 64 KiB.
    Text(&'a str),
}

impl Value<'_> {
    /// The value, if it is an integer that a `T` holds.
    #[inline]
    pub(crate) fn integer<T: TryFrom<i64> + TryFrom<u64>>(self) -> Option<T> {
        match self {
            Self::Integer(value) => value.try_into().ok(),
            Self::Unsigned(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// The value, if it is a number.
    #[inline]
    pub(crate) fn float(self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(value as f64),
            Self::Unsigned(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("N/A"),
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

macro_rules! from {
    ($($variant:ident($($ty:ty),+);)+) => {$($(
        impl<'a> From<$ty> for Value<'a> {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

from! {
    Bool(bool);
    Integer(i8, i16, i32, i64);
    Unsigned(u8, u16, u32, u64);
    Float(f32, f64);
    Text(&'a str);
}

impl From<usize> for Value<'_> {
    #[inline]
    fn from(value: usize) -> Self {
        Self::Unsigned(value as u64)
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
