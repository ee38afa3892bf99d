//! Flows and blocks.

use std::future::ready;

use jfr::flow::{self, FlowExt};

/// With guards.
#[jfr::instrument(flow("GET", "/cart"), scope)]
pub fn get(route: &str) {
    let _flow = flow::begin(["GET", route]);
    flow::block(()).end_with("failure");
    flow::current().run(|| flow::end_label("5xx"));
}

/// With futures.
#[jfr::instrument(block, ret)]
pub async fn fetch(key: String) -> usize {
    flow::current().wrap(ready(key.len()).in_block(&key)).in_flow("fetch").await
}

/// Has methods.
#[derive(Debug)]
pub struct Shop(pub u8);

#[jfr::instrument(block)]
impl Shop {
    /// Marked by its impl block.
    #[must_use]
    pub fn price(&self) -> String {
        self.0.to_string()
    }
}
