//! The types that have been defined. None is ever freed, so their number has a limit.

use std::collections::BTreeMap;

use jfr_annotations::{Declaration, Invalid, TypeName};
use jfr_core::{Lock, TypeSlot};

use super::field::FieldEncoding;
use super::{Field, TypeBuilder};

/// What all types together may hold. Every chunk repeats their metadata, and readers take only so much.
const LIMITS: [(usize, &str); 3] =
    [(5_000, "types"), (50_000, "fields"), (8 << 20, "bytes of text")];

static CATALOG: Lock<DefinedTypes> =
    Lock::new(DefinedTypes { by_name: BTreeMap::new(), used: [0; 3] });

struct DefinedTypes {
    by_name: BTreeMap<&'static str, Vec<&'static DefinedType>>,
    /// How much of each of the [`LIMITS`] is in use.
    used: [usize; 3],
}

/// A registered type. It is aligned so that what a commit reads lies in one cache line.
#[repr(C, align(64))]
pub(super) struct DefinedType {
    pub(super) encodings: Box<[FieldEncoding]>,
    pub(super) slot: TypeSlot,
    definition: &'static TypeBuilder,
}

/// The registered type with this definition, which has been checked.
pub(super) fn find_or_add(definition: TypeBuilder) -> Result<&'static DefinedType, Invalid> {
    if jfr_core::inside_recorder() {
        return Err(Invalid::new("the recorder itself is allocating on this thread"));
    }
    let defined = CATALOG.lock().find_or_add(definition)?;
    // Register the type outside the lock, since a clash of names calls the logger.
    defined.slot.event_type();
    Ok(defined)
}

impl DefinedTypes {
    fn find_or_add(&mut self, definition: TypeBuilder) -> Result<&'static DefinedType, Invalid> {
        let mut same_name = self.by_name.get(definition.name.as_str()).into_iter().flatten();
        if let Some(known) = same_name.find(|known| known.definition.is_same_as(&definition)) {
            return Ok(known);
        }
        let needed = [1, definition.fields.len(), definition.text_len()];
        let used = std::array::from_fn(|index| self.used[index] + needed[index]);
        if let Some((_, (limit, what))) =
            used.iter().zip(LIMITS).find(|(used, limit)| **used > limit.0)
        {
            return Err(Invalid::new(format!(
                "a process can define at most {limit} {what} at run time"
            )));
        }
        let definition = &*Box::leak(Box::new(definition));
        let slot = TypeSlot::new(Box::leak(Box::new(declare(definition))));
        let encodings = definition.fields.iter().map(Field::encoding).collect();
        let defined = &*Box::leak(Box::new(DefinedType { encodings, slot, definition }));
        self.by_name.entry(&definition.name).or_default().push(defined);
        self.used = used;
        Ok(defined)
    }
}

fn declare(definition: &'static TypeBuilder) -> Declaration {
    let (file, line, column) = &definition.location;
    let settings = definition.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    Declaration {
        name: TypeName::Given(&definition.name),
        label: definition.label.as_deref(),
        description: definition.description.as_deref(),
        categories: Vec::leak(definition.categories.iter().map(String::as_str).collect()),
        experimental: false,
        fields: Vec::leak(definition.fields.iter().map(Field::declare).collect()),
        settings: Vec::leak(settings.collect()),
        location: (file, *line, *column),
    }
}
