//! Snapshots as text and as data.

use jfr::flow::{self, Snapshot};
use serde_json::json;

use crate::outline::profile;

fn cart(label: &str) -> Snapshot {
    profile(|| {
        for _ in 0..40 {
            let _flow = flow::begin(["GET", label]);
            flow::block("query").end_with(label);
        }
    })
}

#[test]
fn the_data_has_the_promised_keys() {
    let snapshot = cart("/cart");
    let (data, stats) = (serde_json::to_value(&snapshot).unwrap(), &snapshot.flows()[0]);
    let (flow, block) = (&data["flows"][0], &data["flows"][0]["blocks"][0]);
    assert_eq!(
        json!([flow["number"], flow["key"], flow["title"], flow["labels"], flow["end_labels"]]),
        json!([stats.number(), stats.key(), "GET /cart query", ["GET", "/cart"], []])
    );
    assert_eq!(
        json!([block["labels"], block["end_labels"], block["blocks"]]),
        json!([["query"], ["/cart"], []])
    );
    for (data, times) in [(flow, stats.times()), (block, stats.blocks()[0].times())] {
        assert_eq!(data["count"], 40);
        let keys = ["min", "mean", "max", "p50", "p90", "p99", "total", "self"];
        let (min, mean, max, own) = (times.min(), times.mean(), times.max(), times.self_time());
        let figures = [min, mean, max, times.p50(), times.p90(), times.p99(), times.total(), own];
        for (key, figure) in keys.into_iter().zip(figures) {
            assert_eq!(data[format!("{key}_ns")], figure.as_nanos() as u64, "{key}");
        }
    }
}

#[test]
fn the_text_has_the_flow_on_top_of_its_blocks() {
    let text = cart("/cart").to_string();
    let [head, "", title, figures, block, block_figures] = text.lines().collect::<Vec<_>>()[..]
    else {
        panic!("{text}")
    };
    assert!(head.starts_with("1 flow in the "), "{text}");
    assert!(title.contains(&format!(": GET /cart query  ({}:", file!())), "{text}");
    assert!(figures.contains(" a second, count 40, mean "), "{text}");
    assert!(block.contains("%  query [/cart]  (") && block_figures.contains(", self "), "{text}");
}

#[test]
fn hostile_labels_stay_text() {
    let label = "\"a\\\r\nFlow 9: <b>\x1b[2J\u{9b}\0\u{202e}";
    let snapshot = cart(label);
    let text = snapshot.to_string();
    assert_eq!(text.lines().count(), 6, "{text}");
    assert!(!text.contains(['\r', '\x1b', '\u{9b}', '\0', '\u{202e}']), "{text:?}");
    let data: serde_json::Value =
        serde_json::from_str(&serde_json::to_string(&snapshot).unwrap()).unwrap();
    assert_eq!(data["flows"][0]["labels"][1], label);
}
