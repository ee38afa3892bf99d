//! A library that turns every lint on, and shadows the names that generated code might lean on.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, clippy::pedantic, clippy::nursery, rust_2018_idioms)]
#![deny(unused_qualifications, unused_results, unreachable_pub, single_use_lifetimes)]

pub mod chain;
pub mod errors;
pub mod flows;
pub mod forbidden;
pub mod futures;
pub mod methods;
pub mod no_prelude;
pub mod plain;
pub mod returning;

use std::borrow::Cow;
use std::marker::PhantomData;

/// One request.
#[derive(jfr::Event)]
#[name("strict.Request")]
#[label("<b>REST</b> | [call]")]
#[description("See https://example.com, [this] and snake_case")]
#[category("A", "B")]
#[threshold("1 ms")]
#[period]
pub struct Request<'a, 'b> {
    /// Where it went.
    pub path: &'a str,
    key: Option<Cow<'b, str>>,
    #[data_amount]
    #[frequency]
    rate: f64,
    #[timespan(us)]
    wait: u32,
    method: Method,
    id: Id<String>,
    #[cfg(any())]
    absent: NoSuchType,
    r#type: u8,
}

/// A unit struct.
#[derive(jfr::Event)]
pub struct Tick;

/// A tuple struct.
#[derive(jfr::Event)]
pub struct Pair(u8, #[jfr(debug)] Vec<u16>);

/// A generic struct.
#[derive(jfr::Event)]
pub struct Generic<'a, T: ?Sized, U = u8, const N: usize = 4>
where
    U: Copy,
{
    #[jfr(display)]
    shown: &'a T,
    #[jfr(skip)]
    marker: PhantomData<U>,
    digest: [u8; N],
}

/// A packed struct.
#[derive(jfr::Event)]
#[repr(C, packed)]
pub struct Packed {
    small: u8,
    #[timestamp(s)]
    large: u64,
    #[jfr(debug)]
    other: u32,
}

/// An old event.
#[derive(jfr::Event)]
#[deprecated]
pub struct Old {
    value: u8,
}

/// A method.
#[derive(jfr::Field)]
pub enum Method {
    /// Reads.
    Get = 1,
    /// Writes.
    Put,
}

/// No value.
#[derive(jfr::Field)]
pub enum Never {}

/// A typed id.
#[derive(jfr::Field)]
pub struct Id<T>(u64, #[jfr(skip)] PhantomData<T>);

/// A wrapper.
#[derive(jfr::Field)]
pub struct Wrapper<'a, T: ?Sized> {
    inner: &'a T,
}

macro_rules! declare {
    ($(#[$meta:meta])* $name:ident = $label:expr, $unit:ident, $field:ident: $ty:ty) => {
        #[derive(jfr::Event)]
        $(#[$meta])*
        #[label($label)]
        #[jfr(description = $label)]
        pub struct $name {
            #[timespan($unit)]
            $field: $ty,
            #[jfr(debug)]
            own: $ty,
        }
    };
}

declare!(
    /// Made by a macro.
    #[enabled(false)]
    Declared = "Declared", ms, wait: Option<u64>
);

/// Every way to commit.
pub fn commit(request: Request<'_, '_>) {
    use jfr::Event;

    request.commit();
    request.commit_with_duration(std::time::Duration::ZERO);
    request.begin().commit();
    Tick::timer().commit_with(|| Tick);
    Request::periodic(|| {}).detach();
}

#[allow(dead_code, non_camel_case_types)]
mod shadowed {
    use ::jfr as recorder;

    mod core {}
    mod jfr {}
    mod std {}
    struct Result;
    struct Option;
    struct Some;
    struct None;
    struct Display;
    struct i128;
    struct str;
    struct out;
    struct span;

    #[derive(recorder::Event)]
    #[jfr(crate = "recorder", label = "Shadowed")]
    struct Event<T> {
        #[jfr(display)]
        text: T,
        #[timestamp(ns)]
        time: Field,
    }

    #[derive(::jfr::Field)]
    struct Field(u64);
}
