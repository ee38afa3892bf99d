//! A module without the prelude, whose own names hide those of the standard library.

#![no_implicit_prelude]
#![allow(dead_code, non_camel_case_types)]

struct Option;
struct Some;
struct None;
struct Box;
struct str;
struct usize;
mod core {}
mod std {}

#[derive(::jfr::Field)]
enum Kind {
    Only,
}

#[derive(::jfr::Event)]
struct Event {
    kind: Kind,
    #[jfr(debug)]
    text: u8,
    #[timespan(us)]
    time: u64,
}

#[::jfr::instrument(fields(first, ?second), err, ret, scope, flow)]
async fn later(first: u8, second: u8) -> ::core::result::Result<u8, u8> {
    ::core::result::Result::Ok(::core::future::ready(first + second).await)
}

#[::jfr::instrument(scope, block)]
fn named() -> Kind {
    Kind::Only
}
