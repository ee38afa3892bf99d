//! An error profiler that can stay on.
//!
//! Every error that passes a marked site is counted exactly, and a fair sample is recorded with its
//! message and stack. A site is a place in the source and the type of the error.
//!
//! ```
//! use jfr::errors::RecordErr;
//!
//! let port = "eighty".parse::<u16>().record_err().unwrap_or(80);
//!
//! #[jfr::record_errors]
//! fn load() -> std::io::Result<String> {
//!     let text = std::fs::read_to_string("app.toml")?;
//!     Ok(text)
//! }
//! ```
//!
//! | Event | Fields | When |
//! |---|---|---|
//! | `rust.Error` | `type`, `message`, `location`, `weight` | a sample; `weight` is the site's errors since its last one |
//! | `rust.ErrorStatistics` | `type`, `location`, `count` | each period, for each site that had errors in it |
//! | `rust.ErrorHotspot` | `type`, `location`, `rate` | each period, for each site above the hotspot rate |
//! | `rust.Panic` | `message`, `location` | every panic, caught or not |

pub(crate) mod message;
#[cfg(feature = "recorder")]
pub(crate) mod profiler;
pub(crate) mod tried;

use std::error::Error;
use std::fmt::{Debug, Display};
use std::panic::Location;

use self::message::{ByChain, ByDebug, ByDisplay, Message};
pub(crate) use self::profiler::Described;
use self::tried::tried;
#[cfg(not(feature = "recorder"))]
use crate::inert::error_profiler as profiler;
use crate::runtime::CallSite;

/// Counts the error of a `Result` at the place of the call, and gives the `Result` back.
///
/// The methods differ only in how a sample gets its message. No other error is formatted.
pub trait RecordErr<E>: Sized + sealed::Sealed {
    /// The message is the error's `Display`, as `{:#}`, which for `anyhow` includes the causes.
    #[track_caller]
    fn record_err(self) -> Self
    where
        E: Display;

    /// The message is that of the error and each of its sources, joined by `: `.
    #[track_caller]
    fn record_err_chain(self) -> Self
    where
        E: Error;

    /// The message is the error's `Debug`.
    #[track_caller]
    fn record_err_debug(self) -> Self
    where
        E: Debug;
}

impl<T, E> RecordErr<E> for Result<T, E> {
    #[inline(always)]
    fn record_err(self) -> Self
    where
        E: Display,
    {
        tried::<ByDisplay, _>(self, Location::caller())
    }

    #[inline(always)]
    fn record_err_chain(self) -> Self
    where
        E: Error,
    {
        tried::<ByChain, _>(self, Location::caller())
    }

    #[inline(always)]
    fn record_err_debug(self) -> Self
    where
        E: Debug,
    {
        tried::<ByDebug, _>(self, Location::caller())
    }
}

mod sealed {
    pub trait Sealed {}

    impl<T, E> Sealed for Result<T, E> {}
}

/// Counts an error that is in no `Result`, as [`RecordErr::record_err`] does.
///
/// ```
/// if let Err(error) = "x".parse::<u8>() {
///     jfr::errors::record(&error);
/// }
/// ```
#[track_caller]
#[inline(always)]
pub fn record<E: Display + ?Sized>(error: &E) {
    count::<ByDisplay, E>(error, Location::caller());
}

/// Counts an error that is in no `Result`, as [`RecordErr::record_err_chain`] does.
///
/// For a `Box<dyn Error>`, pass `&*error`.
#[track_caller]
#[inline(always)]
pub fn record_chain<E: Error + ?Sized>(error: &E) {
    count::<ByChain, E>(error, Location::caller());
}

/// Counts an error that is in no `Result`, as [`RecordErr::record_err_debug`] does.
#[track_caller]
#[inline(always)]
pub fn record_debug<E: Debug + ?Sized>(error: &E) {
    count::<ByDebug, E>(error, Location::caller());
}

// Whatever leads to `CallSite::here` is always inlined, so that it sees the user's frame.
#[inline(always)]
pub(crate) fn count<F, E: Message<F> + ?Sized>(error: &E, location: &'static Location<'static>) {
    if let Some(sample) = sample::<F, E>(error, location) {
        sample.commit(&CallSite::here());
    }
}

/// Counts an error. If it is a sample, that is left for the caller to commit.
#[inline(always)]
pub(crate) fn sample<F, E: Message<F> + ?Sized>(
    error: &E,
    location: &'static Location<'static>,
) -> Option<Described> {
    if !profiler::is_on() {
        return None;
    }
    let sample = profiler::count(location, std::any::type_name::<E>())?;
    let message = |f: &mut std::fmt::Formatter<'_>| error.write(f);
    Some(sample.with(E::EXISTS.then_some(&message)))
}
