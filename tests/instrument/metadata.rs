//! The names and options of the types that functions declare.

use std::time::Duration;

use jfr::{EventType, Unit, instrument};

use crate::{finish, names, recorded, texts};

fn listed(name: &str) -> &'static EventType {
    let name = format!("instrument.metadata.{name}");
    jfr::event_types().into_iter().find(|each| each.name() == name).expect(&name)
}

fn field_names(event_type: &EventType) -> Vec<&str> {
    event_type.fields().iter().map(|field| field.name()).collect()
}

struct A;
struct B<T>(T);

impl A {
    #[instrument]
    fn new() -> Self {
        Self
    }
}

impl<T> B<T> {
    #[instrument]
    fn new(value: T) -> Self {
        Self(value)
    }
}

trait Left {
    fn turn(&self);

    #[instrument]
    fn provided(&self) {}
}

trait Right {
    async fn turn(&self);
}

impl Left for A {
    #[instrument]
    fn turn(&self) {}
}

impl Right for A {
    #[instrument]
    async fn turn(&self) {}
}

#[instrument]
fn r#type() {
    #[instrument]
    fn nested() {}
    nested();
}

#[test]
fn a_name_is_made_of_module_type_trait_and_function() {
    let events = recorded("", || {
        let a = A::new();
        B::new(1);
        B::new("one type for every T");
        Left::turn(&a);
        finish(Right::turn(&a));
        a.provided();
        r#type();
    });
    // `new` is a keyword in Java.
    let methods = ["A.new_", "B.new_", "B.new_", "A.Left.turn", "A.Right.turn", "Left.provided"];
    assert_eq!(names(&events), [&methods[..], &["type.nested", "type"]].concat());
    assert!(events.iter().all(|event| event.name().starts_with("instrument.metadata.")));
}

/// Is never
/// called.
///
/// Not this.
#[instrument(fields(_key), ret, err)]
#[allow(dead_code)]
async fn unused(_key: &str) -> Result<u8, String> {
    Ok(0)
}

#[test]
fn a_type_is_listed_before_its_first_call() {
    let unused = listed("unused");
    assert_eq!(unused.description(), Some("Is never called."));
    let own = ["_key", "outcome", "result", "error", "busy", "polls", "longest_poll"];
    assert!(field_names(unused).ends_with(&own), "{unused}");
    assert!(unused.location().unwrap().file().ends_with("metadata.rs"));
    assert!(field_names(listed("A.new_")).ends_with(&["outcome"]));
}

#[test]
fn a_type_is_declared_in_a_recording_without_its_events() {
    let _turn = jfr_testing::take_turn();
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    jfr_testing::start("").dump(&file).unwrap();
    let chunk = jfr_format::read::Reader::open(&file).unwrap().chunks().next().unwrap().unwrap();
    let declared = chunk.event_type("instrument.metadata.unused").unwrap();
    assert_eq!(declared.description(), Some("Is never called."));
}

/// Not this.
#[instrument(
    name = "instrument.metadata.Store",
    label = "Store",
    description = "Has every option",
    category("Tests", "Functions"),
    experimental,
    threshold = "1 h",
    enabled = false,
    stack_trace = false,
    fields(#[name("dataSize")] #[label("Size")] #[description("How much")] #[data_amount] size)
)]
fn store(size: u64) -> u64 {
    size
}

#[test]
fn the_options_of_the_derive_describe_the_type() {
    let store = listed("Store");
    assert_eq!((store.label(), store.description()), (Some("Store"), Some("Has every option")));
    assert_eq!(store.categories(), ["Tests", "Functions"]);
    assert!(store.is_experimental());
    let settings = ["enabled", "threshold", "stackTrace"].map(|name| store.default_setting(name));
    assert_eq!(settings, ["false", "1 h", "false"].map(Some));
    let size = store.field("dataSize").unwrap();
    assert_eq!((size.label(), size.description()), (Some("Size"), Some("How much")));
    assert_eq!(size.unit(), Some(Unit::Bytes));
}

#[test]
fn a_recording_overrides_the_options_by_name() {
    let call = |options: &str| recorded(options, || _ = store(1));
    assert!(call("*.Store#threshold=0ns").is_empty());
    assert!(call("*.Store#enabled=true").is_empty());
    let on = "instrument.metadata.Store#enabled=true,*.Store#threshold=0ns";
    assert!(call(on)[0].stack_trace().is_none());
    assert!(call(&format!("{on},*.Store#stackTrace=true"))[0].stack_trace().is_some());
}

#[test]
fn a_call_as_long_as_the_threshold_is_kept() {
    #[instrument(threshold = "5 ms")]
    fn slow() {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(recorded("", slow)[0].duration() >= Duration::from_millis(15));
}

struct Pool;

#[instrument(category("Pool"), ret)]
impl Pool {
    const SIZE: u8 = 3;

    const fn size() -> u8 {
        Self::SIZE
    }

    fn take(&self) -> u8 {
        Self::size()
    }

    async fn wait(&self) -> bool {
        true
    }

    #[instrument(label = "Own")]
    fn give(&self) {}
}

#[test]
fn an_impl_block_instruments_each_method_that_is_not_const() {
    let events = recorded("", || _ = (Pool.take(), finish(Pool.wait())));
    assert_eq!(names(&events), ["Pool.take", "Pool.wait"]);
    assert_eq!(texts(&events, "result"), ["3", "true"]);
    assert_eq!(listed("Pool.wait").categories(), ["Pool"]);
}

#[test]
fn the_attribute_of_a_method_replaces_that_of_its_block() {
    assert_eq!(names(&recorded("", || Pool.give())), ["Pool.give"]);
    let give = listed("Pool.give");
    assert_eq!(give.label(), Some("Own"));
    assert!(give.categories().is_empty() && give.field("result").is_none());
}
