//! What the attributes say about a type.

use jfr::{Event, EventType, TimeUnit, Unit};

use crate::recorded;

/// Not this.
#[derive(Event)]
#[name("metadata.Bare")]
#[label("All Options")]
#[description("Has every option")]
#[category("Tests", "Metadata")]
#[experimental]
#[enabled(false)]
#[threshold("1500us")]
#[stack_trace(false)]
#[period("10 s")]
struct Bare {
    /// Nor this.
    #[name("dataRate")]
    #[label("Data Rate")]
    #[description("Bits each second")]
    #[data_amount(bits)]
    #[frequency]
    #[jfr(contextual)]
    rate: u64,
}

#[derive(Event)]
#[jfr(name = "metadata.Inside", label = "All Options", description = "Has every option")]
#[jfr(category("Tests", "Metadata",), experimental, enabled = false, threshold = "1500 us")]
#[jfr(stack_trace = false, period = "10 s", crate = "::jfr")]
struct Inside {
    #[jfr(name = "dataRate", label = "Data Rate", description = "Bits each second")]
    #[jfr(data_amount(bits), frequency, contextual)]
    rate: u64,
}

fn assert_has_every_option(event: &EventType) {
    assert_eq!(event.label(), Some("All Options"));
    assert_eq!(event.description(), Some("Has every option"));
    assert_eq!(event.categories(), ["Tests", "Metadata"]);
    assert!(event.is_experimental());
    let settings = ["enabled", "threshold", "stackTrace", "period"];
    let settings = settings.map(|name| event.default_setting(name).expect(name));
    assert_eq!(settings, ["false", "1500 us", "false", "10 s"]);
    let field = event.field("dataRate").unwrap();
    assert_eq!((field.label(), field.description()), (Some("Data Rate"), Some("Bits each second")));
    assert_eq!(field.unit(), Some(Unit::BitsPerSecond));
    assert!(field.is_contextual() && field.is_unsigned());
}

#[test]
fn options_mean_the_same_bare_and_inside_jfr() {
    assert_eq!(Bare::event_type().name(), "metadata.Bare");
    assert_eq!(Inside::event_type().name(), "metadata.Inside");
    assert_has_every_option(Bare::event_type());
    assert_has_every_option(Inside::event_type());
}

#[test]
fn a_recording_holds_the_options_and_obeys_them() {
    let events = recorded::<Bare>("metadata.Bare#enabled=true", || {
        for millis in [1, 2] {
            Bare { rate: millis }.commit_with_duration(std::time::Duration::from_millis(millis));
        }
    });
    let [event] = &events[..] else { panic!("{events:?}") };
    assert_has_every_option(event.event_type());
    assert_eq!(event.get::<u64>("dataRate").unwrap(), 2);
    assert!(event.stack_trace().is_none());
}

#[test]
fn a_type_without_options_has_the_defaults() {
    const LINE: u32 = line!();
    #[derive(Event)]
    struct Plain;

    let event = Plain::event_type();
    assert_eq!(event.name(), "events.metadata.Plain");
    assert_eq!((event.label(), event.description()), (None, None));
    assert!(event.categories().is_empty() && !event.is_experimental());
    let settings: Vec<_> = event.default_settings().collect();
    assert_eq!(settings, [("enabled", "true"), ("threshold", "0 ns"), ("stackTrace", "true")]);
    let location = event.location().unwrap();
    assert_eq!((location.file(), location.line(), location.column()), (file!(), LINE + 2, 12));
}

#[test]
fn the_first_paragraph_of_a_doc_comment_is_the_description() {
    /// Two lines
    /// of *text*.
    ///
    /// More.
    #[derive(Event)]
    #[period]
    struct Documented {
        /**
         * A block
         * comment.
         */
        block: u8,
        /// Before code.
        /// ```text
        /// code
        /// ```
        code: u8,
    }

    let event = Documented::event_type();
    assert_eq!(event.description(), Some("Two lines of *text*."));
    assert_eq!(event.field("block").unwrap().description(), Some("A block comment."));
    assert_eq!(event.field("code").unwrap().description(), Some("Before code."));
    assert_eq!(event.default_setting("period"), Some("everyChunk"));
}

#[test]
fn prefixed_leaves_bare_attributes_to_other_derives() {
    #[derive(Event)]
    #[label(primary, "another derive's")]
    #[jfr(label = "Ours", prefixed)]
    struct Shared {
        #[label("not ours")]
        #[jfr(timestamp(us))]
        at: u64,
    }

    assert_eq!(Shared::event_type().label(), Some("Ours"));
    let field = Shared::event_type().field("at").unwrap();
    assert_eq!(field.label(), None);
    assert_eq!(field.unit(), Some(Unit::Timestamp(TimeUnit::Milliseconds)));
}

#[test]
fn a_type_that_nothing_uses_is_listed() {
    #[derive(Event)]
    #[allow(dead_code, non_camel_case_types)]
    struct r#class<T>(#[jfr(debug)] T);

    let listed = jfr::event_types().filter(|event| event.name() == "events.metadata.class_");
    assert_eq!(listed.count(), 1);
}

#[test]
fn of_two_types_with_one_name_the_later_gets_a_number() {
    #[derive(Event)]
    #[name("metadata.Twin")]
    struct First;

    #[derive(Event)]
    #[name("metadata.Twin")]
    struct Second;

    assert_eq!(Second::event_type().name(), "metadata.Twin_2");
    assert_eq!(First::event_type().name(), "metadata.Twin");
}
