//! The text format of `rjfr print`.

mod jdk;

use std::time::{Duration, SystemTime};

use jfr::Event;
use jfr_testing::by_hand::Chunk;
use jfr_testing::workplace::{Workplace, record};

#[derive(Event)]
#[name("test.Request")]
#[stack_trace(false)]
struct Request {
    #[jfr(contextual)]
    path: &'static str,
}

#[derive(Event)]
#[name("test.Query")]
struct Query {
    #[data_amount]
    size: u64,
    #[percentage]
    share: f64,
    wait: Duration,
    limit: Duration,
    due: Option<SystemTime>,
    rows: Option<u64>,
}

/// A query inside a request, and one after it.
fn queries() -> Vec<u8> {
    let (wait, limit) = (Duration::from_micros(1500), Duration::MAX);
    let query = Query { size: 2048, share: 0.256, wait, limit, due: None, rows: None };
    record(|| {
        let request = Request { path: "/cart" }.begin();
        query.commit();
        std::thread::sleep(Duration::from_millis(1));
        request.commit();
        std::thread::sleep(Duration::from_millis(1));
        query.commit();
    })
}

fn print(bytes: &[u8], flags: &str) -> String {
    Workplace::new().write("a.jfr", bytes).rjfr(&format!("print{flags} a.jfr")).succeeds()
}

#[test]
fn values_have_their_units() {
    let bytes = queries();
    let rounded = "  size = 2.0 kB\n  share = 25.60%\n  wait = 1.50 ms\n  limit = Forever\n";
    let text = print(&bytes, "");
    assert!(text.contains(&format!("{rounded}  due = N/A\n  rows = N/A\n")), "{text}");
    let exact = "  size = 2048 bytes\n  share = 25.600000000%\n  wait = 0.001500000 s\n";
    assert!(print(&bytes, " --exact").contains(exact));
}

#[test]
fn context_comes_from_events_that_are_filtered_out_and_ends_with_them() {
    let text = print(&queries(), " --events Query");
    assert!(text.starts_with("test.Query {\n  Context: Request.path = \"/cart\"\n"), "{text}");
    assert_eq!((text.matches("test.Query {").count(), text.matches("Context:").count()), (2, 1));
}

#[test]
fn arrays_and_structs_are_nested_and_text_is_escaped() {
    let mut chunk = Chunk::declaring(&["10 !a.List none:4[] all:11[]", "11 a.Item \u{1b}:2"]);
    let expected = r#"a.List {
  none = [
  ]
  all = [
    {
      \u{1b} = "x\n"
    },
    {
      \u{1b} = N/A
    }
  ]
}

"#;
    assert_eq!(print(&chunk.event(10, &[0, 2, 3, 2, b'x', b'\n', 0]).bytes(), ""), expected);
}

#[test]
fn a_constant_that_holds_itself_is_shown_once() {
    let mut chunk = Chunk::declaring(&["10 !Ring first:*11", "11 Link next:*11"]);
    let text = print(&chunk.constant(11, 1, &[1]).event(10, &[1]).bytes(), "");
    assert_eq!(text, "Ring {\n  first = {\n    next = ...\n  }\n}\n\n");
}

#[test]
fn constants_that_multiply_are_cut_short() {
    let mut chunk = Chunk::declaring(&["10 !Tree root:*11", "11 Fork left:*11 right:*11"]);
    for key in 1..100 {
        chunk.constant(11, key.into(), &[key + 1; 2]);
    }
    let outcome =
        Workplace::new().write("a.jfr", chunk.event(10, &[1]).bytes()).rjfr("print a.jfr");
    assert!(outcome.stdout.len() < 17 << 20 && outcome.stdout.ends_with("  }\n}\n\n"));
    outcome.fails(1, "Tree expands to more than 16 MiB");
}
