//! `#[cfg]` on parameters and on the entries of `fields`.

use jfr::instrument;

use crate::{finish, numbers, recorded, texts};

#[test]
fn a_field_follows_the_parameter_that_the_build_has() {
    #[instrument(fields(id, %gone), ret)]
    fn now(#[cfg(not(test))] id: Missing, #[cfg(test)] id: &str, #[cfg(not(test))] gone: u8) {}

    #[instrument(fields(id))]
    async fn later<#[cfg(not(test))] T>(
        #[cfg(not(test))] (_a, _): (T, T),
        #[cfg(test)] id: u8,
        #[cfg(not(test))] id: Missing,
    ) {
    }
    let events = recorded("", || (now("a"), finish(later(2))).0);
    assert_eq!(texts(&events[..1], "id"), ["a"]);
    assert!(events[0].get::<String>("gone").is_err());
    assert_eq!(numbers(&events[1..], "id"), [2]);
}

#[test]
fn an_entry_of_fields_can_have_a_condition() {
    #[instrument(fields(
        #[cfg(not(test))] size: Missing = missing(),
        #[cfg(test)] size: usize = key.len(),
        #[cfg(not(test))] key,
    ))]
    fn load(key: &str) {}
    let events = recorded("", || load("abc"));
    assert_eq!(numbers(&events, "size"), [3]);
    assert!(events[0].get::<String>("key").is_err());
}
