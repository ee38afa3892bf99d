//! Arguments and locals are dropped as they are without the attribute.

use std::cell::RefCell;

use crate::{assert_panics, cancel, finish, pause, recorded};

thread_local! {
    static LOG: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
struct Noisy(&'static str);

impl Noisy {
    fn len(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        LOG.with_borrow_mut(|log| log.push(self.0));
    }
}

struct Pair {
    left: Noisy,
    _right: Noisy,
}

/// Declares the same method once for each list of attributes, which can name two of its arguments.
macro_rules! methods {
    ($unused:ident, $moved:ident; $($(#[$attribute:meta])* [$($mode:ident)?] $name:ident $(.$wait:tt)?;)*) => {
        impl Noisy {$(
            $(#[$attribute])*
            #[allow(clippy::too_many_arguments, clippy::toplevel_ref_arg)]
            $($mode)? fn $name(
                self,
                _: Noisy,
                $unused: Noisy,
                (_first, _, _third): (Noisy, Noisy, Noisy),
                Pair { left, .. }: Pair,
                ref _borrowed: Noisy,
                $moved: Noisy,
                panics: bool,
            ) -> usize {
                let _local = Noisy("local");
                drop($moved);
                $(pause().$wait;)?
                assert!(!panics);
                Noisy("temporary").len() + left.len()
            }
        )*}
    };
}

methods! {
    _unused, moved;
    [] bare;
    #[jfr::instrument] [] plain;
    #[jfr::instrument(ret)] [] returning;
    #[jfr::instrument(ret, scope, fields(?_unused, ?moved))] [] with_fields;
    [async] bare_async.await;
    #[jfr::instrument] [async] plain_async.await;
    #[jfr::instrument(ret, scope, fields(?_unused, ?moved))] [async] with_fields_async.await;
}

macro_rules! call {
    ($name:ident, $panics:expr) => {
        Noisy("self").$name(
            Noisy("wildcard"),
            Noisy("unused"),
            (Noisy("first"), Noisy("second"), Noisy("third")),
            Pair { left: Noisy("left"), _right: Noisy("right") },
            Noisy("borrowed"),
            Noisy("moved"),
            $panics,
        )
    };
}

/// The order of drops in `work`, which is the same whether it is recorded or not.
fn drops<T>(work: impl Fn() -> T) -> Vec<&'static str> {
    let [on, off] = ["", "settings=none"].map(|options| {
        recorded(options, || drop(work()));
        LOG.take()
    });
    assert_eq!(on, off);
    assert!(on.len() >= 10, "{on:?}");
    on
}

#[test]
fn a_sync_function_drops_in_the_same_order() {
    let bare = drops(|| call!(bare, false));
    assert_eq!(drops(|| call!(plain, false)), bare);
    assert_eq!(drops(|| call!(returning, false)), bare);
    assert_eq!(drops(|| call!(with_fields, false)), bare);
}

#[test]
fn a_sync_function_that_panics_drops_in_the_same_order() {
    let bare = drops(|| assert_panics(|| call!(bare, true)));
    assert_eq!(drops(|| assert_panics(|| call!(plain, true))), bare);
    assert_eq!(drops(|| assert_panics(|| call!(returning, true))), bare);
}

macro_rules! assert_async_alike {
    ($run:expr, $panics:expr) => {
        let bare = drops(|| $run(call!(bare_async, $panics)));
        assert_eq!(drops(|| $run(call!(plain_async, $panics))), bare);
        assert_eq!(drops(|| $run(call!(with_fields_async, $panics))), bare);
    };
}

#[test]
fn a_finished_future_drops_in_the_same_order() {
    assert_async_alike!(finish, false);
}

#[test]
fn a_cancelled_future_drops_in_the_same_order() {
    assert_async_alike!(cancel, false);
}

#[test]
fn a_future_that_is_never_polled_drops_in_the_same_order() {
    assert_async_alike!(drop, false);
}

#[test]
fn a_future_that_panics_drops_in_the_same_order() {
    fn fail(future: impl Future) {
        assert_panics(|| finish(future));
    }
    assert_async_alike!(fail, true);
}

#[test]
fn what_is_bound_by_a_pattern_that_a_field_names_drops_in_the_same_order() {
    type Three = (Noisy, Noisy, Noisy);
    async fn bare(_a: Noisy, (_b, _c, _d): Three, _e: Noisy) {}
    #[jfr::instrument(fields(?_b))]
    async fn named(_a: Noisy, (_b, _c, _d): Three, _e: Noisy) {}

    let three = || (Noisy("b"), Noisy("c"), Noisy("d"));
    recorded("", || {
        finish(bare(Noisy("a"), three(), Noisy("e")));
        let expected = LOG.take();
        finish(named(Noisy("a"), three(), Noisy("e")));
        assert_eq!(LOG.take(), expected);
    });
}
