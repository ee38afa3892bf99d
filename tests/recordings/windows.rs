//! A dump of a window of time is cut at the event.

use std::time::{Duration, SystemTime};

use jfr::{Dump, Event, Recording};
use jfr_annotations::When;
use jfr_testing::start;

use crate::specimens::{alone, bytes_of, commit, item, items, names_in, pause, runs};

const HOUR: Duration = Duration::from_secs(3600);

fn dump(options: &str) -> Dump {
    options.parse().unwrap()
}

/// The items 1, 2 and 3, and the times between them.
fn three_items(options: &str) -> (Recording, [SystemTime; 2]) {
    let recording = start(options);
    let times = [1, 2].map(|number| {
        item(number).commit();
        pause()
    });
    item(3).commit();
    (recording, times)
}

#[test]
fn a_window_is_cut_within_a_chunk() {
    alone(|| {
        for options in ["", "disk=false"] {
            let (recording, [first, second]) = three_items(options);
            assert_eq!(items(recording.window().begin(first)), [2, 3]);
            assert_eq!(items(recording.window().end(second)), [1, 2]);
            assert_eq!(items(Dump::new().begin(first).end(second)), [2]);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_window_cuts_types_that_have_no_duration() {
    alone(|| {
        let recording = start("jdk.PhysicalMemory#period=20 ms");
        let times = |window| -> Vec<SystemTime> {
            let events = crate::specimens::events(&bytes_of(window), "jdk.PhysicalMemory");
            events.iter().map(jfr::read::Event::start_time).collect()
        };
        jfr_testing::wait_until(|| !times(recording.window()).is_empty());
        std::thread::sleep(Duration::from_millis(50));
        let begin = pause();
        item(1).commit();
        let kept = times(recording.window().begin(begin));
        assert!(kept.iter().all(|&time| time > begin - Duration::from_millis(20)), "{kept:?}");
    });
}

#[test]
fn an_event_that_overlaps_is_kept_even_from_a_later_chunk() {
    alone(|| {
        let recording = start("");
        let (early, around) = (item(1).begin(), item(2).begin());
        let begin = pause();
        early.commit();
        let late = item(3).begin();
        let end = pause();
        bytes_of(recording.window());
        item(4).commit();
        around.commit();
        late.commit();
        assert_eq!(items(recording.window().begin(begin).end(end)), [1, 2, 3]);
        assert_eq!(items(recording.window().begin(end).end(end)), [2, 3]);
        assert_eq!(items(recording.window().end(begin)), [1, 2]);
    });
}

#[test]
fn instants_and_offsets_are_understood() {
    alone(|| {
        let (_recording, [first, second]) = three_items("name=on");
        let (begin, end) = (When::format_utc(first), When::format_utc(second + 2 * HOUR));
        let end = end.replace('Z', "+02:00");
        assert_eq!(items(dump(&format!("name=on,begin={begin},end={end}"))), [2]);
        assert_eq!(items(dump("begin=-15m end=-0s")), [1, 2, 3]);
        assert_eq!(items(dump("maxage=15m")), [1, 2, 3]);
        assert!(dump("end=-15m").write().unwrap_err().is_no_data());
    });
}

#[test]
fn an_age_counts_back_from_now() {
    alone(|| {
        let (recording, age) = (start(""), Duration::from_secs(3));
        item(1).commit();
        std::thread::sleep(age + age / 10);
        item(2).commit();
        assert_eq!(items(recording.window().max_age(age)), [2]);
    });
}

#[test]
#[cfg(unix)]
fn local_times_are_those_of_the_time_zone() {
    // The zone is one in which it is about noon, so that the day does not change.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
    let zone = format!("XXX{}:30", now / 3600 % 24 - 12);
    crate::endings::run(&[("TZ", &zone)], || {
        let zone = std::env::var("TZ").unwrap();
        let hours: i32 = zone[3..].trim_end_matches(":30").parse().unwrap();
        let offset = hours.unsigned_abs() * HOUR + HOUR / 2;
        let (_recording, times) = three_items("");
        let local = times.map(|time| if hours < 0 { time + offset } else { time - offset });
        let [begin, end] = local.map(|time| When::format_utc(time).replace('Z', ""));
        assert_eq!(items(dump(&format!("begin={begin},end={end}"))), [2]);
        assert_eq!(items(dump(&format!("begin={},end={}", &begin[11..], &end[11..]))), [2]);
    })
    .assert_code(0);
}

#[test]
fn a_size_counts_back_from_the_end() {
    alone(|| {
        let recording = start("");
        commit(0..1000, 500);
        let end = pause();
        commit(1000..2000, 500);
        let bytes = bytes_of(recording.window().end(end).max_size(100_000));
        assert!((75_000..=100_000).contains(&bytes.len()), "{}", bytes.len());
        assert_eq!(runs(&bytes)[&0].end, 1000);
    });
}

#[test]
fn a_dump_that_covers_less_than_was_asked_says_so() {
    alone(|| {
        let (recording, [first, second]) = three_items("");
        commit(4..1000, 500);
        let write = |dump: Dump| dump.write_to(std::io::sink()).unwrap();
        let exact = write(recording.window().begin(first).end(second));
        assert_eq!((exact.begin(), exact.end(), exact.shortfall()), (first, second, None));
        assert_eq!(write(recording.window()).shortfall(), None);
        let started = recording.info().unwrap().start_time();
        let short = write(dump("maxage=1h"));
        assert!(short.shortfall().unwrap().contains(&When::format_utc(started)), "{short:?}");
        assert!(write(dump("end=+1h")).shortfall().is_some());
        let squeezed = write(recording.window().begin(first).max_size(100_000));
        assert!(squeezed.shortfall().is_some() && squeezed.begin() > second, "{squeezed:?}");
    });
}

#[test]
fn an_empty_window_writes_no_file() {
    alone(|| {
        let (recording, [first, second]) = three_items("settings=none,test.Item#enabled=true");
        let all = || recording.window().destination("a.jfr");
        for empty in [
            all().begin(second).end(first),
            all().begin(first).end(first + Duration::from_millis(1)),
            all().begin(second + HOUR),
            all().end(first - HOUR),
        ] {
            let error = empty.write().unwrap_err();
            assert!(error.is_no_data() && error.to_string().contains("no data in the interval"));
            assert!(names_in(".").is_empty());
        }
    });
}

#[test]
fn a_bad_option_is_named() {
    for (options, words) in [
        ("maxsize=-1", ["maxsize", "negative"]),
        ("maxage=-5m", ["maxage", "negative"]),
        ("begin=yesterday", ["begin", "yesterday"]),
        ("end=25:00", ["end", "25:00"]),
        ("maxsiez=1m", ["maxsiez", "maxsize"]),
    ] {
        let message = options.parse::<Dump>().unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}
