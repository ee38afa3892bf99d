//! What can be given as labels.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use self::sealed::Sealed;

mod sealed {
    pub trait Sealed {}

    impl Sealed for () {}
    impl<T: Sealed + ?Sized> Sealed for &T {}
    impl<S> Sealed for [S] {}
    impl<S, const N: usize> Sealed for [S; N] {}
    impl<S> Sealed for Vec<S> {}
    impl Sealed for crate::flow::profiler::KeptLabels {}
    impl Sealed for super::JoinedLabels<'_> {}
}

/// No label (`()`), a string, or an array, slice or `Vec` of strings, borrowed or owned.
///
/// Labels are read at the call that they are given to. They tell flows apart, so they should have
/// few values: a route, and not a path with an id in it. No other type can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used as labels",
    note = "give `()`, a string, or an array of strings"
)]
pub trait Labels: Sealed {
    #[doc(hidden)]
    fn __each(&self, take: &mut dyn FnMut(&str));
}

impl Labels for () {
    fn __each(&self, _: &mut dyn FnMut(&str)) {}
}

impl<T: Labels + ?Sized> Labels for &T {
    #[inline]
    fn __each(&self, take: &mut dyn FnMut(&str)) {
        (**self).__each(take);
    }
}

macro_rules! one_label {
    ($($string:ty),*) => {$(
        impl Sealed for $string {}

        impl Labels for $string {
            #[inline]
            fn __each(&self, take: &mut dyn FnMut(&str)) {
                take(self);
            }
        }
    )*};
}

one_label!(str, String, Box<str>, Cow<'_, str>, Rc<str>, Arc<str>);

impl<S: AsRef<str>> Labels for [S] {
    #[inline]
    fn __each(&self, take: &mut dyn FnMut(&str)) {
        self.iter().for_each(|label| take(label.as_ref()));
    }
}

impl<S: AsRef<str>, const N: usize> Labels for [S; N] {
    #[inline]
    fn __each(&self, take: &mut dyn FnMut(&str)) {
        self[..].__each(take);
    }
}

impl<S: AsRef<str>> Labels for Vec<S> {
    fn __each(&self, take: &mut dyn FnMut(&str)) {
        self[..].__each(take);
    }
}

/// The labels of several expressions in `#[instrument(flow(…))]`, one after the other.
#[expect(missing_debug_implementations, reason = "labels have none, and only macros name it")]
pub struct JoinedLabels<'a>(pub &'a [&'a dyn Labels]);

impl Labels for JoinedLabels<'_> {
    #[inline]
    fn __each(&self, take: &mut dyn FnMut(&str)) {
        for labels in self.0 {
            labels.__each(take);
        }
    }
}
