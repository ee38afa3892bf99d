//! Recordings start, stop and forget by the clock, and can be listed.

use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use jfr::RecordingState::{Delayed, Running, Stopped};
use jfr::{Event, Recording};
use jfr_testing::{start, wait_until};

use crate::specimens::{Item, alone, commit, item, items, items_in, names_in};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn a_delayed_recording_has_nothing_and_writes_nothing() {
    alone(|| {
        let recording = start("delay=1h,filename=a.jfr");
        assert!(!Item::is_enabled());
        let info = recording.info().unwrap();
        assert_eq!((info.state(), info.oldest_time()), (Delayed, None));
        assert!(info.start_time() > SystemTime::now() + HOUR / 2);
        assert!(recording.dump("b.jfr").unwrap_err().is_no_data());
        recording.stop().unwrap();
        assert!(names_in(".").is_empty());
    });
}

#[test]
fn a_recording_starts_by_itself_and_not_before_its_time() {
    alone(|| {
        let delay = Duration::from_millis(200);
        let time = SystemTime::now() + delay;
        let builders = [Recording::builder().delay(delay), Recording::builder().start_time(time)];
        for recording in builders.map(|builder| builder.start().unwrap()) {
            wait_until(|| recording.info().unwrap().state() == Running);
            assert!(recording.info().unwrap().start_time() > time - delay / 100);
            item(recording.id()).commit();
            assert_eq!(items(recording.window()).last(), Some(&recording.id()));
        }
        assert_eq!(start("starttime=2020-01-01T00:00Z").info().unwrap().state(), Running);
    });
}

#[test]
fn a_recording_is_written_when_its_duration_is_over_and_keeps_its_data() {
    alone(|| {
        let recording = start("duration=1s,filename=a.jfr");
        item(1).commit();
        wait_until(|| fs::exists("a.jfr").unwrap());
        assert!(!Item::is_enabled());
        let info = recording.info().unwrap();
        let lasted = info.stop_time().unwrap().duration_since(info.start_time()).unwrap();
        assert!(info.state() == Stopped && lasted > Duration::from_millis(990), "{info:?}");
        assert_eq!((items_in("a.jfr"), items(recording.window())), (vec![1], vec![1]));
        fs::remove_file("a.jfr").unwrap();
        drop(recording);
        assert!(names_in(".").is_empty(), "it is written once");
    });
}

#[test]
fn a_detached_recording_is_gone_once_it_is_written() {
    alone(|| {
        start("duration=100ms,filename=early.jfr").detach();
        let late = start("duration=1ms,filename=late.jfr");
        wait_until(|| fs::exists("late.jfr").unwrap());
        late.detach();
        wait_until(|| jfr::recordings().is_empty());
        assert_eq!(names_in("."), ["early.jfr", "late.jfr"]);
        wait_until(|| names_in("../repository").is_empty());
    });
}

#[test]
fn old_events_leave_the_dump_and_then_the_recording() {
    alone(|| {
        let (recording, other) = (start("maxage=1s"), start(""));
        commit(0..1000, 1000);
        thread::sleep(Duration::from_millis(1100));
        assert!(items(recording.window()).is_empty());
        wait_until(|| recording.info().unwrap().size() < 500_000);
        item(1000).commit();
        recording.stop().unwrap();
        let kept = items(recording.window());
        thread::sleep(Duration::from_millis(1100));
        assert_eq!(items(recording.window()), kept, "a stopped recording does not age");
        assert_eq!(items(other.window()).len(), 1001);
    });
}

#[test]
fn the_largest_values_do_no_harm() {
    alone(|| {
        let builder = Recording::builder().max_age(Duration::MAX).duration(Duration::MAX);
        let recording = builder.max_size(u64::MAX - 1).start().unwrap();
        item(1).commit();
        let far = UNIX_EPOCH + 24 * 365 * 1000 * HOUR;
        assert_eq!(items(recording.window().max_age(Duration::MAX).max_size(u64::MAX)), [1]);
        assert_eq!(items(recording.window().begin(UNIX_EPOCH - HOUR).end(far)), [1]);
        assert!(recording.window().begin(far).write().unwrap_err().is_no_data());
        assert!(Recording::builder().delay(Duration::MAX).start().is_err());
        let waiting = Recording::builder().start_time(far).start().unwrap();
        assert_eq!(waiting.info().unwrap().state(), Delayed);
        assert_eq!(recording.info().unwrap().state(), Running);
    });
}

#[test]
fn the_list_tells_each_state_and_what_fills_a_recording() {
    alone(|| {
        assert!(jfr::recordings().is_empty());
        let stopped = start("name=over");
        stopped.stop().unwrap();
        let _running = start("name=on,disk=false,maxage=1h,dumponpanic=true");
        start("delay=1h,duration=2h").detach();
        drop(start("name=dropped"));
        commit(0..100, 1000);
        let all = jfr::recordings();
        let listed = Vec::from_iter(all.iter().map(|it| (it.name(), it.state(), it.max_size())));
        let (disk, memory) = (Some(250 << 20), Some(16 << 20));
        assert_eq!(
            listed,
            [("over", Stopped, disk), ("on", Running, memory), ("3", Delayed, disk)]
        );
        assert_eq!((all[1].max_age(), all[2].duration()), (Some(HOUR), Some(2 * HOUR)));
        assert!(all[1].dumps_on_panic() && !all[1].is_on_disk() && !all[1].dumps_on_exit());
        assert_eq!(all[1].oldest_time(), Some(all[1].start_time()));
        let largest = all[1].usage()[0];
        assert_eq!((largest.event_type().name(), largest.count()), ("test.Item", 100));
        assert!((100_000..110_000).contains(&largest.size()), "{largest:?}");
    });
}
