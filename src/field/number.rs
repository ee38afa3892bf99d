//! Numbers as fields.
//!
//! Readers disagree on the format's `byte`, and most ignore its mark for unsigned numbers. So an
//! integer is declared as a signed type that holds all its values, where there is one.

use std::num::NonZero;

use jfr_annotations::FieldKind;

use super::{Field, Shape};
use crate::runtime::Encoder;

macro_rules! integers {
    ($($ty:ty),+ => $kind:ident, |$value:ident, $out:ident| $encode:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Field for $ty {
            const __SHAPE: Shape = Shape::integer(FieldKind::$kind);

            #[inline]
            fn __encode(&self, $out: &mut Encoder<'_>) {
                let $value = *self;
                $encode;
            }

            #[inline]
            fn __integer(&self) -> Option<i128> {
                Some(i128::try_from(*self).unwrap_or(i128::MAX))
            }
        }

        #[diagnostic::do_not_recommend]
        impl Field for NonZero<$ty> {
            const __SHAPE: Shape = <$ty>::__SHAPE;

            #[inline]
            fn __encode(&self, out: &mut Encoder<'_>) {
                self.get().__encode(out);
            }

            #[inline]
            fn __integer(&self) -> Option<i128> {
                self.get().__integer()
            }
        }
    )+};
}

integers!(i8, u8, i16 => Short, |value, out| out.int(value as i32));
integers!(u16, i32 => Int, |value, out| out.int(value as i32));
integers!(u32, i64, isize => Long, |value, out| out.long(value as i64));
integers!(u64, usize => UnsignedLong, |value, out| out.long(value as i64));
integers!(i128, u128 => String, |value, out| out.display(&value));

#[diagnostic::do_not_recommend]
impl Field for f32 {
    const __SHAPE: Shape = Shape::other(FieldKind::Float);

    #[inline]
    fn __encode(&self, out: &mut Encoder<'_>) {
        out.float(*self);
    }
}

#[diagnostic::do_not_recommend]
impl Field for f64 {
    const __SHAPE: Shape = Shape::other(FieldKind::Double);

    #[inline]
    fn __encode(&self, out: &mut Encoder<'_>) {
        out.double(*self);
    }
}
