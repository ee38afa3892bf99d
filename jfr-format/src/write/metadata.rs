//! The metadata record, which declares every type.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

use jfr_annotations::{EventType, FieldDescriptor, TimeUnit, Unit};

use super::schema::{self, Class, Role};
use super::{Payload, TypeId};

const METADATA: TypeId = TypeId(0);

/// Encodes the record that declares these event types, with the ids of [`TypeId::of_event`].
///
/// The JDK shows times at `utc_offset`, in seconds.
pub fn metadata_record<'a>(
    types: impl ExactSizeIterator<Item = &'a EventType>,
    utc_offset: i32,
) -> Vec<u8> {
    let with_ids = types.enumerate().map(|(index, it)| (TypeId::of_event(index), it));
    metadata_record_with_ids(with_ids, utc_offset)
}

/// Encodes the record that declares these event types, each with the id that it comes with.
pub fn metadata_record_with_ids<'a>(
    types: impl ExactSizeIterator<Item = (TypeId, &'a EventType)>,
    utc_offset: i32,
) -> Vec<u8> {
    let mut tree = Tree::default();
    tree.open("root", &[], 2);
    tree.open("metadata", &[], schema::CLASSES.len() + types.len());
    schema::CLASSES.iter().for_each(|class| tree.add(&schema_class(class)));
    for (id, event_type) in types {
        tree.add(&event_class(id, event_type));
    }
    let region = Element::new("region").with("locale", "en_US");
    tree.add(&region.with("gmtOffset", i64::from(utc_offset) * 1000));

    // The JDK keeps the metadata of the chunk before unless the id differs, whoever wrote that.
    let mut id = DefaultHasher::new();
    id.write(tree.strings.as_bytes());
    id.write(tree.elements.as_bytes());

    let mut record = Payload::begin(METADATA, 0);
    record.long(0).varint(id.finish() >> 8).varint(tree.indexes.len() as u64);
    record.raw(tree.strings.as_bytes()).raw(tree.elements.as_bytes()).to_record()
}

fn schema_class(class: &Class) -> Element {
    let element = class_element(schema::find(class.name).0, class.name);
    let annotation_type = "java.lang.annotation.Annotation";
    let element = match class.role {
        Role::Inline | Role::Pooled => element,
        Role::Simple => element.with("simpleType", true),
        Role::Annotation => element.with("superType", annotation_type),
        Role::ContentType => {
            element.with("superType", annotation_type).holding([marker("ContentType")])
        }
        Role::Setting => element.with("superType", "jdk.jfr.SettingControl"),
    };
    element.holding(class.fields.iter().map(|&(name, of, array)| field_element(name, of, array)))
}

fn event_class(id: TypeId, event_type: &EventType) -> Element {
    let categories = event_type.categories();
    let category = categories
        .iter()
        .enumerate()
        .fold(marker("Category"), |all, (index, name)| all.with(format!("value-{index}"), name));
    let location = event_type.location();
    let mut class = class_element(id, event_type.name())
        .with("superType", "jdk.jfr.Event")
        // `jfr view` lumps together all types that have no label.
        .holding([annotation("Label", event_type.label().unwrap_or(event_type.name()))])
        .holding(event_type.description().map(|text| annotation("Description", text)))
        .holding((!categories.is_empty()).then_some(category))
        .holding(event_type.is_experimental().then(|| marker("Experimental")))
        .holding(
            location.map(|at| of_class("annotation", schema::SOURCE_LOCATION).with("value", at)),
        )
        .holding(event_type.fields().iter().map(event_field));
    for (name, default) in event_type.default_settings() {
        // Our own settings are all rates, and the JDK has no annotation for them.
        let is_ours = matches!(name, "typeThrottle" | "rate");
        let kind = if is_ours { "throttle" } else { name };
        let capitalized = kind[..1].to_ascii_uppercase() + &kind[1..];
        let setting = of_class("setting", &format!("jdk.settings.{capitalized}"));
        let setting = setting.with("name", name).with("defaultValue", default);
        class =
            class.holding((!is_ours).then(|| annotation(&capitalized, default))).holding([setting]);
    }
    class
}

fn event_field(field: &FieldDescriptor) -> Element {
    field_element(field.name(), field.type_name(), field.is_array())
        .holding(field.label().map(|text| annotation("Label", text)))
        .holding(field.description().map(|text| annotation("Description", text)))
        .holding(field.is_unsigned().then(|| marker("Unsigned")))
        .holding(field.is_contextual().then(|| marker("Contextual")))
        .holding(field.unit().into_iter().flat_map(unit_annotations))
}

fn unit_annotations(unit: Unit) -> Vec<Element> {
    let step_name = |step: TimeUnit| step.to_string().to_ascii_uppercase();
    match unit {
        Unit::Bytes => vec![annotation("DataAmount", "BYTES")],
        Unit::Bits => vec![annotation("DataAmount", "BITS")],
        // Mission Control goes by the last of two units.
        Unit::BytesPerSecond => vec![marker("Frequency"), annotation("DataAmount", "BYTES")],
        Unit::BitsPerSecond => vec![marker("Frequency"), annotation("DataAmount", "BITS")],
        Unit::Hertz => vec![marker("Frequency")],
        Unit::Percentage => vec![marker("Percentage")],
        Unit::MemoryAddress => vec![marker("MemoryAddress")],
        Unit::Timespan(step) => vec![annotation("Timespan", step_name(step))],
        Unit::Timestamp(TimeUnit::Ticks) => vec![annotation("Timestamp", "TICKS")],
        Unit::Timestamp(step) => vec![annotation("Timestamp", step_name(step) + "_SINCE_EPOCH")],
        _ => vec![],
    }
}

fn class_element(id: TypeId, name: &str) -> Element {
    Element::new("class").with("id", id.0).with("name", name)
}

/// The JDK takes any attribute that is present as true, so false ones are left out.
fn field_element(name: &str, type_name: &str, array: bool) -> Element {
    let mut field = of_class("field", type_name).with("name", name);
    if matches!(schema::find(type_name).1.role, Role::Pooled | Role::Simple) {
        field = field.with("constantPool", true);
    }
    if array { field.with("dimension", 1) } else { field }
}

fn annotation(name: &str, value: impl ToString) -> Element {
    marker(name).with("value", value)
}

fn marker(name: &str) -> Element {
    of_class("annotation", &format!("jdk.jfr.{name}"))
}

fn of_class(element: &'static str, class: &str) -> Element {
    Element::new(element).with("class", schema::find(class).0.0)
}

struct Element {
    name: &'static str,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), children: Vec::new() }
    }

    fn with(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.attributes.push((key.into(), value.to_string()));
        self
    }

    fn holding(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }
}

/// Encoded elements, and the table of the strings that they refer to.
#[derive(Default)]
struct Tree {
    indexes: HashMap<String, u64>,
    strings: Payload,
    elements: Payload,
}

impl Tree {
    fn add(&mut self, element: &Element) {
        self.open(element.name, &element.attributes, element.children.len());
        element.children.iter().for_each(|child| self.add(child));
    }

    /// Adds an element whose children are the next to be added.
    fn open(&mut self, name: &str, attributes: &[(String, String)], children: usize) {
        self.text(name);
        self.elements.varint(attributes.len() as u64);
        for (key, value) in attributes {
            self.text(key);
            self.text(value);
        }
        self.elements.varint(children as u64);
    }

    fn text(&mut self, text: &str) {
        let index = self.indexes.get(text).copied().unwrap_or_else(|| {
            let index = self.indexes.len() as u64;
            self.indexes.insert(text.to_owned(), index);
            self.strings.string(text);
            index
        });
        self.elements.varint(index);
    }
}
