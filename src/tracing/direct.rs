//! The quick way of an event whose values need no formatting: from `tracing` straight into the
//! record, with no copy. `tracing`'s `Value` is sealed, so visiting one runs no user code.

use std::fmt;

use jfr_core::{CallSite, Encoder};
use tracing_core::Event;
use tracing_core::field::{Field, Visit};

use super::site::Site;
use crate::dynamic::Kind;

/// Records the event, if it has a value of the declared kind for each field, in their order.
#[inline]
pub(super) fn try_write(site: &Site, event: &Event<'_>) -> bool {
    let mut check = Check { fields: &site.fields, next: 0, is_plain: true };
    event.record(&mut check);
    if !check.is_plain || check.next != site.len() {
        return false;
    }
    site.of.slot().commit(None, &CallSite::here(), &|out: &mut Encoder<'_>| {
        event.record(&mut Write(out));
        out.string(site.level);
        if site.fields.iter().any(|&(_, kind)| kind != Kind::Text) {
            out.null();
        }
    });
    true
}

struct Check<'a> {
    fields: &'a [(&'static str, Kind)],
    next: usize,
    is_plain: bool,
}

impl Check<'_> {
    #[inline]
    fn expect(&mut self, field: &Field, kind: Kind) {
        let declared = self.fields.get(self.next).map(|&(_, kind)| kind);
        self.is_plain &= field.index() == self.next && declared == Some(kind);
        self.next += 1;
    }
}

struct Write<'a, 'room>(&'a mut Encoder<'room>);

macro_rules! visitors {
    ($($method:ident($ty:ty): $kind:ident, |$out:ident, $value:ident| $write:expr;)+) => {
        impl Visit for Check<'_> {
            $(fn $method(&mut self, field: &Field, _: $ty) {
                self.expect(field, Kind::$kind);
            })+

            fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {
                self.is_plain = false;
            }
        }

        impl Visit for Write<'_, '_> {
            $(fn $method(&mut self, _: &Field, $value: $ty) {
                let $out = &mut *self.0;
                $write;
            })+

            fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
        }
    };
}

visitors! {
    record_bool(bool): Bool, |out, value| out.boolean(value);
    record_i64(i64): Integer, |out, value| out.long(value);
    record_u64(u64): Unsigned, |out, value| out.long(value.cast_signed());
    record_f64(f64): Float, |out, value| out.double(value);
    record_str(&str): Text, |out, value| out.string(value);
}
