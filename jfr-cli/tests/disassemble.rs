//! `rjfr disassemble`.

use std::sync::LazyLock;

use jfr::Event;
use jfr_testing::workplace::{Workplace, record, sample};

#[derive(Event)]
struct Visit {
    number: u32,
}

static CHUNK: LazyLock<Vec<u8>> = LazyLock::new(|| record(|| Visit { number: 1 }.commit()));

/// The name and number of chunks of each part, after checking that joined they give the input.
fn split(input: &[u8], arguments: &str) -> Vec<(String, usize)> {
    let place = Workplace::new();
    place.write("app.jfr", input).rjfr(&format!("disassemble {arguments}")).succeeds();
    let names: Vec<_> = place.names().into_iter().filter(|name| name != "app.jfr").collect();
    assert_eq!(names.iter().flat_map(|name| place.read(name)).collect::<Vec<_>>(), input);
    names.into_iter().map(|name| (name.clone(), place.read(&name).len() / CHUNK.len())).collect()
}

#[test]
fn parts_keep_to_both_limits_and_joined_give_the_input() {
    let three = 3 * CHUNK.len();
    for (arguments, expected) in [
        ("app.jfr".to_owned(), &[5, 2][..]),
        (format!("--max-size {three} app.jfr"), &[3, 3, 1]),
        (format!("--max-size {} --max-chunks 6 app.jfr", three - 1), &[2, 2, 2, 1]),
        ("--max-size 1GB --max-chunks 6 app.jfr".to_owned(), &[6, 1]),
        ("--max-size 1 - < app.jfr".to_owned(), &[1; 7]),
    ] {
        let chunks: Vec<_> =
            split(&CHUNK.repeat(7), &arguments).iter().map(|part| part.1).collect();
        assert_eq!(chunks, expected, "{arguments}");
    }
}

#[test]
fn names_have_as_many_digits_as_the_last_needs() {
    for (chunks, first) in [(10, "app_0.jfr"), (11, "app_00.jfr")] {
        assert_eq!(split(&CHUNK.repeat(chunks), "--max-chunks 1 app.jfr")[0].0, first);
    }
}

#[test]
fn a_cut_input_is_split_as_far_as_it_goes() {
    let place = Workplace::new();
    place.write("app.jfr", [&CHUNK[..], &CHUNK[..100]].concat());
    place.rjfr("disassemble app.jfr").fails(1, "chunk 2");
    place.rjfr("disassemble --max-chunks 1 app.jfr").fails(1, "chunk 2");
    assert_eq!([place.read("app_0.jfr"), place.read("app_1.jfr")], [&CHUNK[..], &CHUNK[..100]]);
}

#[test]
fn no_part_is_written_unless_all_can_be_and_need_to_be() {
    let place = Workplace::new();
    place.write("app.jfr", CHUNK.repeat(3)).write("app_2.jfr", "old");
    place.rjfr("disassemble --max-chunks 1 app.jfr").fails(1, "app_2.jfr already exists");
    place.rjfr("disassemble app.jfr").fails(1, "(3) doesn't exceed max chunks (5)");
    place.rjfr("disassemble --output missing app.jfr").fails(1, "missing does not exist");
    place.rjfr("disassemble --max-chunks 0 app.jfr").fails(2, "--max-chunks");
    place.rjfr("disassemble --max-size 0 app.jfr").fails(2, "at least 1");
    assert!(place.rjfr("disassemble --max-size 1g app.jfr").succeeds().contains("does not exceed"));
    assert_eq!(place.names(), ["app.jfr", "app_2.jfr"]);
    assert_eq!(place.read("app_2.jfr"), b"old");
}

#[test]
#[ignore = "needs JDK 25 and the sample recordings"]
fn it_says_and_writes_what_the_jdk_does() {
    let input = sample("async-profiler-multichunk.jfr").repeat(4);
    for flags in [
        "",
        "--max-chunks 1 ",
        "--max-size 117502 ",
        "--max-size 500000 --max-chunks 12 ",
        "--max-size 699812 ",
    ] {
        let (ours, theirs) = (Workplace::new(), Workplace::new());
        let line = format!("disassemble {flags}in/app.jfr");
        let said = ours.write("in/app.jfr", &input).rjfr(&line).succeeds();
        assert_eq!(said, theirs.write("in/app.jfr", &input).jfr(25, &line).succeeds());
        assert_eq!(ours.names(), theirs.names());
        for name in ours.names().iter().filter(|name| *name != "in") {
            assert!(ours.read(name) == theirs.read(name), "{flags}: {name}");
        }
    }
}
