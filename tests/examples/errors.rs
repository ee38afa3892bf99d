//! One rare failure among a great many harmless errors.

use jfr_testing::{example, read};

#[test]
fn the_count_is_exact_and_the_rare_failure_has_its_message_and_stack() {
    let folder = tempfile::tempdir().unwrap();
    let output = example("errors", folder.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    let in_parsing: u64 = printed.split(' ').next().unwrap().parse().unwrap();

    let events = read(&folder.path().join("errors.jfr"));
    let of_type = |name| events.iter().filter(move |event| event.name() == name);
    let counts = of_type("rust.ErrorStatistics").map(|event| event.get::<u64>("count").unwrap());
    assert_eq!(counts.sum::<u64>(), in_parsing + 1);
    let rare = of_type("rust.Error")
        .find(|event| event.get::<String>("message").unwrap() == "batch 20: the disk is full");
    assert_eq!(rare.unwrap().stack_trace().unwrap().frames().next().unwrap().method(), "save");
    assert!(of_type("rust.ErrorHotspot").count() > 0);
    for hotspot in of_type("rust.ErrorHotspot") {
        assert!(hotspot.get::<String>("type").unwrap().ends_with("ParseIntError"));
    }
}
