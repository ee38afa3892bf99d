//! Where the page goes, and what becomes of bad input.

use jfr_testing::workplace::Workplace;

use crate::page::Page;
use crate::subjects;

fn page_in(place: &Workplace) -> Page {
    Page::parse(String::from_utf8(place.read("a.html")).unwrap())
}

#[test]
fn a_file_and_standard_input_give_a_page() {
    let place = Workplace::new();
    place.write("in/a.jfr", subjects::shop());
    for (line, title) in [("in/a.jfr -o a.html", "a.jfr"), ("- -o a.html < in/a.jfr", "Recording")]
    {
        assert_eq!(place.rjfr(&format!("report {line}")).succeeds(), "Wrote ~/a.html\n");
        let page = page_in(&place);
        assert_eq!((&page.data["title"], page.named("shop.Call").1.len()), (&title.into(), 100));
    }
}

#[test]
fn an_empty_or_cut_recording_gives_a_page_that_says_so_and_fails() {
    let (place, whole) = (Workplace::new(), subjects::shop());
    let cut_in_second_chunk = [&whole[..], &whole[..40]].concat();
    for bytes in [&[][..], &whole[..40], &whole[..whole.len() / 2], &cut_in_second_chunk] {
        place.write("a.html", "").write("a.jfr", bytes);
        place.rjfr("report a.jfr -o a.html").fails(1, "a.jfr");
        assert!(page_in(&place).data["damage"].is_string());
    }
    assert_eq!(page_in(&place).named("shop.Call").1.len(), 100);
}

#[test]
fn what_is_no_recording_or_no_page_is_refused_and_nothing_is_written() {
    let place = Workplace::new();
    place.write(
        "a.html",
        "some text, which is longer than the header of a chunk is, by a few bytes",
    );
    place.rjfr("report missing.jfr -o b.html").fails(1, "missing.jfr");
    place.rjfr("report a.html -o b.html").fails(1, "a.html");
    place.rjfr("report a.html -o a.html").fails(1, "is the input");
    place.rjfr("report a.html -o b.jfr").fails(2, "must end with .html");
    place.rjfr("report a.html -o - --open").fails(2, "--open needs a file");
    assert_eq!(place.names(), ["a.html"]);
}

#[test]
#[cfg(unix)]
fn open_gives_the_page_to_the_browser() {
    use std::os::unix::fs::symlink;
    use std::time::{Duration, Instant};

    let place = Workplace::new();
    place.write("a.jfr", subjects::shop());
    let report = |browser| {
        let mut rjfr = place.command(env!("CARGO_BIN_EXE_rjfr").as_ref());
        rjfr.args(["report", "a.jfr", "-o", "a.html", "--open"]).env("BROWSER", browser);
        rjfr.output().unwrap()
    };
    let missing = report(place.path("browser"));
    assert!(String::from_utf8_lossy(&missing.stderr).contains("the page is written, but"));
    assert!(place.path("a.html").exists());

    // This browser shows what it was given by removing it.
    symlink("/bin/rm", place.path("rm")).unwrap();
    assert!(report(place.path("rm")).status.success());
    let limit = Instant::now() + Duration::from_secs(60);
    while place.path("a.html").exists() {
        assert!(Instant::now() < limit, "the browser was not run");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn the_catalogue_has_the_chosen_types_and_nothing_that_was_recorded() {
    let place = Workplace::new();
    place.write("a.jfr", subjects::shop());
    let page = Page::parse(place.rjfr("metadata --html --events Call,Refund a.jfr").succeeds());
    let mut names: Vec<_> = page.types().iter().map(|it| it["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["shop.Call", "shop.Refund"]);
    assert!(!page.html.contains("/checkout") && !page.html.contains("\"worker\""));
    place.rjfr("metadata --html --json a.jfr").fails(2, "cannot be used with");
}
