//! Pointers to fields, and fields that may be missing.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use jfr_annotations::FieldKind;

use super::{Field, Shape};
use crate::runtime::Encoder;

macro_rules! pointers {
    ($($ty:ty $(where T: $bound:ident)?),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Field + ?Sized $(+ $bound)?> Field for $ty {
            const __SHAPE: Shape = T::__SHAPE;

            #[inline]
            fn __encode(&self, out: &mut Encoder<'_>) {
                T::__encode(self, out);
            }

            #[inline]
            fn __encode_some(&self, out: &mut Encoder<'_>) {
                T::__encode_some(self, out);
            }

            #[inline]
            fn __integer(&self) -> Option<i128> {
                T::__integer(self)
            }
        }
    )+};
}

pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Cow<'_, T> where T: ToOwned);

#[diagnostic::do_not_recommend]
impl<T: Field> Field for Option<T> {
    const __SHAPE: Shape = T::__SHAPE.optional();

    #[inline]
    fn __encode(&self, out: &mut Encoder<'_>) {
        match (self, Self::__SHAPE.kind) {
            (Some(value), _) => value.__encode_some(out),
            (None, FieldKind::Int) => out.int(i32::MIN),
            (None, FieldKind::Long) => out.long(i64::MIN),
            (None, FieldKind::Float) => out.float(f32::NAN),
            (None, FieldKind::Double) => out.double(f64::NAN),
            (None, FieldKind::Thread) => out.thread(None),
            (None, _) => out.null(),
        }
    }

    #[inline]
    fn __integer(&self) -> Option<i128> {
        self.as_ref()?.__integer()
    }
}
