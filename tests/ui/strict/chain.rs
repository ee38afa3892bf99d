//! Nineteen async functions with all options, which must stay within the compiler's recursion limit.

use std::future::{Future, ready};

macro_rules! chain {
    ($last:ident) => {
        #[jfr::instrument(scope, block, ret)]
        async fn $last() -> u8 {
            ready(1).await
        }
    };
    ($first:ident $next:ident $($rest:ident)*) => {
        chain!($next $($rest)*);

        #[jfr::instrument(scope, block, ret)]
        async fn $first() -> u8 {
            $next().await
        }
    };
}

chain!(a b c d e f g h i j k l m n o p q r s);

/// What an executor asks of a task.
pub fn task() -> impl Future<Output = u8> + Send {
    a()
}
