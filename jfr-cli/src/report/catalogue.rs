//! The event types of all chunks. A name is one type, with the fields that it has in any of them.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use jfr_format::read::{Event, EventType, FieldDescriptor};
use serde_json::{Value, json};

use super::nested::Shapes;
use super::text::clipped;
use crate::model::{Column, Schema};

/// Each use of a text repeats it, so a small file can declare types of any size.
const MAX_BYTES: usize = 64 << 20;

/// More settings than any type has.
const MAX_SETTINGS: usize = 32;

#[derive(Default)]
pub(super) struct Catalogue {
    types: Vec<CatalogueEntry>,
    by_name: HashMap<String, u32>,
    bytes: usize,
    shapes: Shapes,
}

#[derive(Default)]
struct CatalogueEntry {
    description: Value,
    fields: Vec<Value>,
    columns: HashMap<String, Option<usize>>,
    /// How many columns there are.
    width: usize,
    /// The latest value that the recording states for each setting.
    in_force: BTreeMap<String, String>,
}

impl Catalogue {
    pub(super) fn len(&self) -> usize {
        self.types.len()
    }

    /// Returns the type's number.
    pub(super) fn add(&mut self, schema: Schema<'_>, declared: &EventType) -> Result<u32> {
        if let Some(&kind) = self.by_name.get(declared.name()) {
            return Ok(kind);
        }
        let kind = self.types.len() as u32;
        let description = describe(schema, declared);
        self.count_bytes(&description)?;
        self.by_name.insert(declared.name().to_owned(), kind);
        self.types.push(CatalogueEntry { description, ..CatalogueEntry::default() });
        Ok(kind)
    }

    /// Returns the field's column, if its role is one that has no place of its own in a row.
    pub(super) fn add_field(
        &mut self,
        kind: u32,
        schema: Schema<'_>,
        declared: Column<'_>,
        field: &FieldDescriptor,
        role: &str,
    ) -> Result<Option<usize>> {
        if let Some(&column) = self.types[kind as usize].columns.get(field.name()) {
            return Ok(column);
        }
        let mut description = serde_json::to_value(field)?;
        description["shape"] = self.shapes.add(schema, declared);
        self.count_bytes(&description)?;
        let CatalogueEntry { fields, columns, width, .. } = &mut self.types[kind as usize];
        let column = matches!(role, "number" | "text").then_some(*width);
        *width += usize::from(column.is_some());
        description["role"] = role.into();
        description["column"] = column.into();
        fields.push(description);
        columns.insert(field.name().to_owned(), column);
        Ok(column)
    }

    fn count_bytes(&mut self, description: &Value) -> Result<()> {
        self.bytes += description.to_string().len();
        ensure!(self.bytes <= MAX_BYTES, "the types take over {} MiB to list", MAX_BYTES >> 20);
        Ok(())
    }

    /// Takes note of a `jdk.ActiveSetting` that is about this type.
    pub(super) fn set(&mut self, kind: u32, event: &Event) {
        let in_force = &mut self.types[kind as usize].in_force;
        if let (Ok(name), Ok(value)) = (event.get::<String>("name"), event.get::<String>("value"))
            && in_force.len() < MAX_SETTINGS
        {
            in_force.insert(clipped(&name, 100).into(), clipped(&value, 100).into());
        }
    }

    /// The event types, and the shapes of the structs in their fields.
    pub(super) fn finish(self) -> (Value, Value) {
        let finish = |CatalogueEntry { mut description, fields, in_force, .. }| {
            description["fields"] = Value::Array(fields);
            description["inForce"] = json!(in_force);
            description
        };
        (self.types.into_iter().map(finish).collect(), self.shapes.finish())
    }
}

fn describe(schema: Schema<'_>, declared: &EventType) -> Value {
    let settings = schema.settings().take(MAX_SETTINGS);
    let settings = settings.map(|(name, default)| [clipped(name, 100), clipped(default, 100)]);
    json!({
        "name": declared.name(),
        "label": declared.label(),
        "description": declared.description(),
        "categories": declared.categories(),
        "experimental": declared.is_experimental(),
        "location": declared.location().map(ToString::to_string),
        "settings": settings.collect::<Vec<_>>(),
    })
}
