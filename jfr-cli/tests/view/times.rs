//! `--begin` and `--end`.

use jfr_format::read::Reader;
use jiff::Timestamp;

use crate::fixture::{SHOP, calls, view};

#[test]
fn events_that_overlap_the_window_are_kept() {
    let mut events = Reader::from_bytes(&SHOP).only(["shop.Call"]).map(Result::unwrap);
    let third = events.find(|event| event.get::<u64>("id").unwrap() == 3).unwrap();
    let end = Timestamp::try_from(third.end_time()).unwrap();
    let just_after = (end + std::time::Duration::from_nanos(1)).to_string();
    assert_eq!(calls(&["--begin", &end.to_string(), "--end", &end.to_string()]), "34");
    assert_eq!(calls(&["--begin", &just_after]), "4");
    assert_eq!(calls(&["--end", "-30m"]), "4");
    assert_eq!(calls(&["--end", "-2h"]), "");
    assert_eq!(calls(&["--begin", "-30m"]), "1234");
}

#[test]
fn a_local_time_is_the_one_that_is_shown() {
    let outcome = view(&SHOP, &["Call", "--where", "id > 3"]);
    let (time, date) = outcome.column("startTime")[0].split_once(' ').unwrap();
    let local = format!("{} {time}", date.trim_matches(['(', ')']));
    assert_eq!(calls(&["--end", &local]), "");
    assert_eq!(calls(&["--end", &format!("{local}999999")]), "4");
    assert_eq!(calls(&["--where", &format!("startTime <= {local}999999")]), "4");
}

#[test]
fn an_impossible_window_is_refused() {
    let refuses = |flags: &[&str], message| {
        view(&SHOP, &[&["Call"], flags].concat()).assert_misuse(message);
    };
    refuses(&["--begin", "-1m", "--end", "-2m"], "--begin -1m is after --end -2m");
    refuses(&["--begin", "noon"], "write a time such as");
    refuses(&["-", "--begin", "-1m"], "takes a second pass");
}
