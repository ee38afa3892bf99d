//! A future grows by at most 256 bytes, and its arguments and fields once more.

use std::hint::black_box;

use jfr::instrument;

use crate::pause;

const ALLOWANCE: usize = 256;

/// Compares the future of a function with that of the same function under the attribute.
macro_rules! assert_growth {
    ($limit:expr, ($($options:tt)*), $arguments:tt, fn $($function:tt)*) => {{
        async fn bare $($function)*
        #[instrument($($options)*)]
        async fn watched $($function)*
        let (bare, watched) = (size_of_val(&bare $arguments), size_of_val(&watched $arguments));
        assert!(watched <= bare + ALLOWANCE + $limit, "from {bare} to {watched} bytes");
    }};
}

async fn hold<const N: usize>() {
    let local = [0u8; N];
    pause().await;
    black_box(&local);
}

#[test]
fn locals_are_stored_once() {
    assert_growth!(0, (), (), fn () { hold::<10_000>().await });
    assert_growth!(0, (scope, ret, err), (), fn () -> Result<u8, String> {
        let local = [0u8; 10_000];
        hold::<10_000>().await;
        Ok(black_box(&local)[0])
    });
}

#[test]
fn arguments_are_stored_once_more() {
    assert_growth!(4000, (scope), ([0; 4000]), fn (data: [u8; 4000]) {
        pause().await;
        black_box(&data);
    });
}

#[test]
fn an_argument_that_a_field_borrows_is_stored_once_more() {
    assert_growth!(4008, (scope, fields(size: usize = data.len())), ([0; 4000]), fn (data: [u8; 4000]) {
        pause().await;
        black_box(&data);
    });
}

#[test]
fn fields_are_stored_once_more() {
    assert_growth!(2 * 48, (scope, ret, fields(key, id, %name)), ("", 0, String::new()),
        fn (key: &str, id: u64, name: String) {
            hold::<1000>().await;
            black_box((key, id, name));
        }
    );
}

#[test]
fn a_large_receiver_is_stored_once_more() {
    struct Large([u8; 4000]);
    impl Large {
        async fn bare(self) {
            pause().await;
            black_box(&self.0);
        }
        #[instrument(fields(first: u8 = self.0[0]))]
        async fn watched(self) {
            pause().await;
            black_box(&self.0);
        }
    }
    let bare = size_of_val(&Large([0; 4000]).bare());
    let watched = size_of_val(&Large([0; 4000]).watched());
    assert!(watched <= bare + ALLOWANCE + 4001, "from {bare} to {watched} bytes");
}

#[test]
fn a_last_async_block_is_stored_once() {
    #[instrument(scope, ret)]
    fn block() -> impl Future<Output = ()> {
        async { hold::<10_000>().await }
    }
    // The future is dropped unpolled, which gives an event.
    let _turn = jfr_testing::take_turn();
    assert!(size_of_val(&block()) <= size_of_val(&hold::<10_000>()) + ALLOWANCE);
}

/// Declares async functions, of which each awaits the next and the last gives `stack_position`.
macro_rules! chain {
    ($(#[$attribute:meta])? $last:ident) => {
        $(#[$attribute])?
        pub(super) async fn $last() -> usize {
            super::deepest().await
        }
    };
    ($(#[$attribute:meta])? $first:ident $next:ident $($rest:ident)*) => {
        chain!($(#[$attribute])? $next $($rest)*);
        $(#[$attribute])?
        pub(super) async fn $first() -> usize {
            $next().await
        }
    };
}

mod bare {
    chain!(a b c d e);
}

mod with_all_options {
    chain!(#[jfr::instrument(scope, block, ret)] a b c d e);
}

async fn deepest() -> usize {
    let local = [0u8; 20_000];
    std::future::ready(()).await;
    black_box(&local);
    stack_position()
}

#[inline(never)]
fn stack_position() -> usize {
    let local = 0u8;
    std::ptr::from_ref(black_box(&local)).addr()
}

#[test]
fn a_chain_of_calls_takes_at_most_twice_the_stack() {
    #[inline(never)]
    fn used(future: std::pin::Pin<Box<dyn Future<Output = usize>>>) -> usize {
        stack_position() - crate::finish(black_box(future))
    }
    let _turn = jfr_testing::take_turn();
    let (bare, watched) = (used(Box::pin(bare::a())), used(Box::pin(with_all_options::a())));
    // An optimized build has next to no frames without the attribute.
    assert!(watched <= 2 * bare.max(4096), "from {bare} to {watched} bytes");
}
