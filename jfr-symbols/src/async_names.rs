//! Finds the names of inlined async functions and blocks in a build with line tables alone.
//!
//! Such a build calls the body of every async function `{async_fn#0}`. But the type of its future,
//! such as `app::load::{async_fn_env#0}`, is spelled out in the generic arguments of the functions
//! that poll or drop it.

use crate::SourceFunction;

/// The type of the future that an async function or block makes, without generic arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FutureType<'a>(pub(crate) &'a str);

impl FutureType<'_> {
    /// Whether a body with this bare name could be this future's.
    pub(crate) fn fits(self, body: &str) -> bool {
        let last_part = self.0.rsplit("::").next().unwrap_or_default();
        is_async_body(body) && body.starts_with(&last_part.replace("_env#", "#"))
    }

    /// The path of the body, spelled as in a symbol. The debug info has only a number for an `impl`.
    pub(crate) fn path_of_body(self) -> String {
        let parts = self.0.split("::").filter(|part| !part.starts_with("{impl#"));
        let parts = parts.map(|part| if part.starts_with('{') { "{{closure}}" } else { part });
        Vec::from_iter(parts).join("::")
    }
}

/// Whether this is the bare name of the body of an async function, block or closure.
pub(crate) fn is_async_body(name: &str) -> bool {
    name.starts_with("{async_")
}

/// The type of the future that the function with this bare name drops, if it is such drop glue.
#[cfg(feature = "elf")]
pub(crate) fn dropped_future(name: &str) -> Option<String> {
    let argument = name.strip_prefix("drop_in_place<").or(name.strip_prefix("drop_glue<"))?;
    let dropped = crate::generics::without_arguments(argument.strip_suffix('>')?);
    let is_future = futures_in(&dropped) == [FutureType(&dropped)];
    is_future.then_some(dropped)
}

/// Names each async body after the one future in its caller's generic arguments that it can belong
/// to. `functions` are those at one address, the innermost first.
pub fn name_async_bodies(functions: &mut [SourceFunction]) {
    for caller in 1..functions.len() {
        let body = &functions[caller - 1].name;
        // An async caller awaits all kinds of futures, and not only those that it is given.
        if !is_async_body(body) || is_async_body(&functions[caller].name) {
            continue;
        }
        let given_to_body = futures_in(body);
        let mut candidates = futures_in(&functions[caller].name);
        candidates.retain(|future| future.fits(body) && !given_to_body.contains(future));
        if let [only] = candidates[..] {
            functions[caller - 1].name = only.path_of_body();
        }
    }
}

/// The distinct types of async functions and blocks in a name.
fn futures_in(name: &str) -> Vec<FutureType<'_>> {
    let is_future = |path: &&str| {
        let parts = path.rsplit_once("::");
        parts.is_some_and(|(_, last)| is_async_body(last) && last.contains("_env#"))
    };
    let paths = name.split(['<', '>', '(', ')', '[', ']', ',', ';', '&', '*', '=', ' ']);
    let mut futures = Vec::from_iter(paths.filter(is_future).map(FutureType));
    futures.sort_unstable();
    futures.dedup();
    futures
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(body: &str, caller: &str) -> String {
        let function =
            |name: &str| SourceFunction { name: name.to_owned(), ..SourceFunction::default() };
        let mut functions = [function(body), function(caller)];
        name_async_bodies(&mut functions);
        functions[0].name.clone()
    }

    #[test]
    fn a_body_is_named_after_the_future_that_its_caller_polls() {
        let caller = "poll<&mut app::{impl#2}::load::{async_fn_env#0}<u8>>";
        assert_eq!(named("{async_fn#0}<u8>", caller), "app::load::{{closure}}");
        let caller = "poll<app::a::{async_fn#0}::{async_block_env#1}, app::b::{async_fn_env#0}>";
        assert_eq!(named("{async_block#1}", caller), "app::a::{{closure}}::{{closure}}");
    }

    #[test]
    fn a_name_is_not_guessed() {
        for (body, caller) in [
            ("{async_fn#0}", "poll<app::a::{async_fn_env#0}, app::b::{async_fn_env#0}>"),
            ("{async_fn#0}", "{async_fn#0}<app::a::{async_fn_env#0}>"),
            ("{async_fn#0}<app::a::{async_fn_env#0}>", "run<app::a::{async_fn_env#0}>"),
            ("{async_block#10}", "poll<app::a::{async_block_env#1}>"),
        ] {
            assert_eq!(named(body, caller), body);
        }
    }
}
