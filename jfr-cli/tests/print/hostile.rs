//! Constants that would make endless text.

use jfr_format::write::Payload;
use jfr_testing::by_hand::Chunk;
use serde_json::json;

use crate::{events, print};

/// One event, which refers to the first of `count` constants. Each refers to the next in each field.
fn chain(fields: &[&str], count: u64) -> Chunk {
    let node: String = fields.iter().map(|name| format!(" {name}:*20")).collect();
    let mut chunk = Chunk::declaring(&["10 !a.B root:*20", &format!("20 a.Node{node}")]);
    for key in 1..=count {
        chunk.constant(
            20,
            key,
            &Payload::default().varint(key + 1).as_bytes().repeat(fields.len()),
        );
    }
    chunk.event(10, &[1]);
    chunk
}

#[test]
fn a_circle_ends_in_null_wherever_it_is_entered() {
    let mut chunk = Chunk::declaring(&["10 !a.B root:*20", "20 a.Node n:3 next:*20"]);
    chunk.constant(20, 1, &[1, 2]).constant(20, 2, &[2, 1]).constant(20, 3, &[3, 2]);
    chunk.event(10, &[1]).event(10, &[3]);
    let events = events(&print("--json", &chunk.bytes()).succeeds());
    let node = |n: u8, next| json!({ "n": n, "next": next });
    assert_eq!(events[0]["values"]["root"], node(1, node(2, json!(null))));
    assert_eq!(events[1]["values"]["root"], node(3, node(2, node(1, json!(null)))));
}

#[test]
fn a_long_chain_is_cut_at_the_limit() {
    assert_eq!(
        print("--jsonl", &chain(&["next"], 5000).bytes()).succeeds().matches("next").count(),
        1024
    );
}

#[test]
fn an_array_that_holds_itself_is_cut_at_the_limit() {
    let mut chunk = Chunk::declaring(&["10 !a.B root:*20", "20 =a.List items:*20[]"]);
    chunk.constant(20, 1, &[1, 1]).event(10, &[1]);
    assert_eq!(print("--json", &chunk.bytes()).succeeds().matches('[').count(), 1 + 1024);
}

#[test]
fn an_event_that_doubles_at_each_level_ends_the_output() {
    let mut chunk = chain(&["left", "right"], 60);
    // These refer to no constant, and are more than one thread takes at once.
    (0..5000).for_each(|_| _ = chunk.event(10, &[0]));
    let outcome = print("--json", &chunk.bytes());
    assert!(events(&outcome.stdout).is_empty());
    outcome.fails(1, "a.B expands to more than 256 MiB");
}
