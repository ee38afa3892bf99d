//! Replies that a sound program does not give.

use std::io::Write;

use jfr_format::attach::ReplyWriter;

use crate::target::Target;

fn reply(data: &[u8], outcome: Result<&str, &str>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = ReplyWriter::begin(&mut bytes).unwrap();
    writer.write_all(data).unwrap();
    writer.finish(outcome).unwrap();
    bytes
}

#[test]
fn a_dump_that_is_cut_or_fails_midway_leaves_the_old_file() {
    let mock = Target::mock();
    mock.place.write("a.jfr", "old");
    let whole = reply(&[7; 1000], Ok(""));
    for (bytes, message) in [
        (&whole[..500], "before its reply ended"),
        (&whole[..whole.len() - 5], "before its reply ended"),
        (&reply(&[7; 1000], Err("disk fault")), "disk fault"),
        (b"-1\nOperation rjfr not recognized!", "use jcmd"),
    ] {
        mock.home.write("reply", bytes);
        mock.rjfr("dump PID --output a.jfr").fails(1, message);
        mock.rjfr("dump PID --output -").fails(1, message);
        assert_eq!(mock.place.names(), ["a.jfr"]);
        assert_eq!(mock.place.read("a.jfr"), b"old");
    }
}

#[test]
fn a_reply_cannot_drive_the_terminal() {
    let mock = Target::mock();
    mock.home.write("reply", reply(b"", Ok("a\u{1b}[2J\rb\nWarning! \u{9b}\n")));
    let outcome = mock.rjfr("check PID");
    assert_eq!(outcome.stdout, "a\\u{1b}[2J\\rb\n");
    outcome.fails(0, "warning: \\u{9b}");
    mock.home.write("reply", reply(b"", Err("\u{1b}]0;a\u{7}")));
    mock.rjfr("check PID").fails(1, "\\u{1b}]0;a\\u{7}");
}

#[test]
fn silence_times_out() {
    Target::mock().rjfr("check PID --timeout 100ms").fails(1, "timed out");
}
