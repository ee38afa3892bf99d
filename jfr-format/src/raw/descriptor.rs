//! Turns a class and its annotations into the descriptor that the derive would make.

use jfr_annotations::{EventSpec, EventType, FieldDescriptor, FieldSpec, TimeUnit, Unit};

use super::{Annotation, Class, Field};
use crate::write::SOURCE_LOCATION;

pub(super) fn event_type(class: &Class) -> EventType {
    let annotations = &class.annotations;
    let categories = Annotation::find(annotations, "jdk.jfr.Category")
        .map_or_else(Vec::new, |category| category.elements("value"));
    let settings = class.settings.iter();
    EventType::from(EventSpec {
        name: class.name.to_string(),
        // `jfr view` needs a label, so our writer gives a type that has none its name.
        label: text(annotations, "jdk.jfr.Label")
            .filter(|label| **label != *class.name)
            .map(str::to_owned),
        description: text(annotations, "jdk.jfr.Description").map(str::to_owned),
        categories: categories.into_iter().map(str::to_owned).collect(),
        experimental: has(annotations, "jdk.jfr.Experimental"),
        fields: class.fields.iter().map(field).collect(),
        default_settings: settings
            .map(|setting| (setting.name.to_string(), setting.default_value.to_string()))
            .collect(),
        location: text(annotations, SOURCE_LOCATION).and_then(EventSpec::parse_location),
    })
}

fn field(field: &Field) -> FieldDescriptor {
    let annotations = &field.annotations;
    FieldDescriptor::from(FieldSpec {
        name: field.name.to_string(),
        label: text(annotations, "jdk.jfr.Label").map(str::to_owned),
        description: text(annotations, "jdk.jfr.Description").map(str::to_owned),
        type_name: field.type_name.to_string(),
        unit: field.unit,
        unsigned: field.unsigned,
        array: field.array,
        contextual: has(annotations, "jdk.jfr.Contextual"),
    })
}

/// What a field with these annotations measures.
pub(super) fn unit(annotations: &[Annotation]) -> Option<Unit> {
    let find = |name| Annotation::find(annotations, name);
    let per_second = has(annotations, "jdk.jfr.Frequency");
    if let Some(timespan) = find("jdk.jfr.Timespan") {
        time_unit(timespan.value("value").unwrap_or("NANOSECONDS")).map(Unit::Timespan)
    } else if let Some(timestamp) = find("jdk.jfr.Timestamp") {
        let step = timestamp.value("value").unwrap_or("MILLISECONDS");
        time_unit(step.strip_suffix("_SINCE_EPOCH").unwrap_or(step)).map(Unit::Timestamp)
    } else if let Some(amount) = find("jdk.jfr.DataAmount") {
        Some(match (amount.value("value"), per_second) {
            (Some("BITS"), false) => Unit::Bits,
            (Some("BITS"), true) => Unit::BitsPerSecond,
            (_, false) => Unit::Bytes,
            (_, true) => Unit::BytesPerSecond,
        })
    } else if per_second {
        Some(Unit::Hertz)
    } else if has(annotations, "jdk.jfr.Percentage") {
        Some(Unit::Percentage)
    } else {
        has(annotations, "jdk.jfr.MemoryAddress").then_some(Unit::MemoryAddress)
    }
}

fn time_unit(name: &str) -> Option<TimeUnit> {
    Some(match name {
        "TICKS" => TimeUnit::Ticks,
        "NANOSECONDS" => TimeUnit::Nanoseconds,
        "MICROSECONDS" => TimeUnit::Microseconds,
        "MILLISECONDS" => TimeUnit::Milliseconds,
        "SECONDS" => TimeUnit::Seconds,
        _ => return None,
    })
}

pub(super) fn has(annotations: &[Annotation], type_name: &str) -> bool {
    Annotation::find(annotations, type_name).is_some()
}

fn text<'a>(annotations: &'a [Annotation], type_name: &str) -> Option<&'a str> {
    Annotation::find(annotations, type_name)?.value("value")
}
