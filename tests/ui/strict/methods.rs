//! Functions in traits, `impl` blocks and macros.

use std::fmt;
use std::future::{Future, ready};
use std::pin::Pin;

/// A trait with default methods.
pub trait Load: Sync {
    /// Plain.
    #[jfr::instrument(fields(key))]
    fn size(&self, key: &str) -> usize {
        key.len()
    }

    /// With `ret`.
    #[jfr::instrument(ret, scope)]
    fn has(&self, key: &str) -> bool {
        self.size(key) > 0
    }

    /// Ends in an async block.
    #[jfr::instrument(fields(key), ret)]
    fn load(&self, key: &str) -> impl Future<Output = usize> + Send {
        async move { self.size(key) }
    }

    /// Ends in a boxed one.
    #[jfr::instrument(err, scope)]
    fn flush(&self) -> Pin<Box<dyn Future<Output = fmt::Result> + Send + '_>> {
        Box::pin(async move { ready(Ok(())).await })
    }
}

/// A generic type.
#[derive(Debug)]
pub struct Store<T>(Vec<T>);

#[jfr::instrument(ret)]
impl<T: fmt::Debug + Send> Store<T> {
    /// Not a function.
    pub const EMPTY: Self = Self::new();

    /// Left as it is.
    #[must_use]
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Takes `self`.
    #[must_use]
    pub fn with(mut self, value: T) -> Self {
        self.0.push(value);
        self
    }

    /// Lends a part of `self`.
    pub fn last(&mut self) -> Option<&mut T> {
        self.0.last_mut()
    }

    /// Takes a typed `self`.
    pub async fn into_values(self: Box<Self>) -> Vec<T> {
        ready(self.0).await
    }

    /// Has options of its own.
    #[jfr::instrument(fields(?self, ?value), scope)]
    pub async fn push(&mut self, value: T) {
        self.0.push(ready(value).await);
    }
}

#[jfr::instrument]
impl<T> Default for Store<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// Records an array of any length.
#[jfr::instrument(fields(digest, previous))]
#[must_use]
pub fn repeats<const N: usize>(digest: [u8; N], previous: &[u8; N]) -> bool {
    digest == *previous
}

macro_rules! define {
    ($name:ident($argument:ident: $ty:ty) $body:block, $($option:ident)? $(+ $mode:ident)?) => {
        /// Made by a macro.
        #[jfr::instrument(fields($argument, own), $($option)?)]
        #[allow(clippy::must_use_candidate)]
        pub $($mode)? fn $name($argument: $ty, own: u8) -> usize $body
    };
}

define!(plain(key: &str) { key.len() },);
define!(returning(key: &str) { key.len() }, ret);
define!(later(key: &str) { ready(key.len()).await }, ret + async);

macro_rules! instrumented {
    ($($item:item)*) => { $(#[jfr::instrument(ret)] $item)* };
}

instrumented! {
    /// A whole item from a macro.
    #[must_use]
    pub fn item(key: &str) -> usize { key.len() }

    impl<T: Sync> Load for Store<T> {
        fn size(&self, _: &str) -> usize { self.0.len() }
    }
}

macro_rules! method {
    ($name:ident($this:ident, $pattern:pat) -> $ty:ty = $value:expr) => {
        /// Made of fragments.
        #[jfr::instrument(ret)]
        #[must_use]
        pub fn $name($this, $pattern: (u8, u8)) -> $ty { $value }
    };
}

/// A type whose methods end in unusual ways.
#[derive(Debug)]
pub struct Counter(u8);

#[jfr::instrument(ret)]
impl Counter {
    method!(sum(self, (left, right)) -> u8 = self.0 + left + right);

    #[cfg(any())]
    fn absent(_: NoSuchType) {}

    /// Ends in a loop.
    pub fn spin(&mut self) -> u8 {
        loop {
            self.0 += 1;
            if self.0 > 9 {
                return self.0;
            }
        }
    }

    /// Never ends.
    pub async fn serve(mut self: Pin<&mut Self>) {
        loop {
            self.0 += ready(1).await;
        }
    }

    /// Is not written yet.
    #[must_use]
    pub fn later(self) -> u8 {
        todo!("{}", self.0)
    }

    /// Binds a whole and its parts.
    #[jfr::instrument(fields(?whole, low: u8), ret)]
    #[must_use]
    pub fn parts(whole @ (mut low, ref high): (u8, u8)) -> u8 {
        low += high;
        whole.0 + low
    }

    /// Binds in either case.
    #[jfr::instrument(fields(size: u8))]
    pub async fn either((Ok(mut size) | Err(mut size)): Result<u8, u8>) -> u8 {
        size += ready(1).await;
        size
    }
}

#[allow(dead_code, non_camel_case_types)]
mod shadowed {
    use ::jfr as recorder;
    use ::std::fmt;

    mod core {}
    mod jfr {}
    mod std {}
    struct Result;
    struct Option;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct Box;
    struct bool;
    struct str;

    #[recorder::instrument(crate = "recorder", fields(size, %text), ret, err, scope)]
    fn returning(size: u8, text: char) -> fmt::Result {
        fmt::write(&mut String::new(), format_args!("{size}{text}"))
    }

    #[recorder::instrument(crate = "recorder", fields(size), ret, err(Debug), scope)]
    async fn later(size: u8) -> fmt::Result {
        ::std::future::ready(returning(size, 'a')).await
    }
}
