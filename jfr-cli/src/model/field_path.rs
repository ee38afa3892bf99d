//! Finds a field, nested or not, in a type and in an event.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use jfr_format::raw::{Class, Encoding, Field, MAX_DEPTH, Metadata, Slot};
use jfr_format::read::{Struct, Value};

use crate::misuse::Misuse;

/// Names with dots between them: `eventThread.group.name`.
#[derive(Clone, Debug)]
pub(crate) struct FieldPath(String);

/// A field as its type declares it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declared<'a> {
    pub(crate) field: &'a Field,
    /// That of its values, with keys looked up and simple types unwrapped.
    pub(crate) encoding: Encoding,
    /// How many of the fields on the way to it, itself included, are lists.
    pub(crate) lists: usize,
}

/// Looks for one path in type after type, and remembers what came nearest.
#[derive(Debug, Default)]
pub(crate) struct FieldSearch {
    is_found: bool,
    /// How much of the path was right, how alike the next name was, and the path with that name.
    nearest: Option<(usize, f64, String)>,
}

impl FieldPath {
    /// Whether `test` accepts the field's value or, for a list, any of its values. It is given
    /// `None` for a path that leads through a null, and is not called if there is no such field.
    pub(crate) fn any<'a>(
        &self,
        fields: Struct<'a>,
        mut test: impl FnMut(Option<Slot<'a>>, Value<'a>) -> bool,
    ) -> bool {
        any_in(fields, &self.0, true, &mut test)
    }
}

type Test<'t, 'a> = dyn FnMut(Option<Slot<'a>>, Value<'a>) -> bool + 't;

fn any_in<'a>(fields: Struct<'a>, path: &str, may_fan_out: bool, test: &mut Test<'_, 'a>) -> bool {
    let Some((index, rest)) = step(fields.class(), path) else { return false };
    fields.slots().nth(index).is_some_and(|slot| any_at(slot, rest, may_fan_out, test))
}

fn any_at<'a>(slot: Slot<'a>, rest: &str, may_fan_out: bool, test: &mut Test<'_, 'a>) -> bool {
    match slot.value() {
        // Only one list is entered, since lists of constants in lists would multiply.
        Value::Array(list) => {
            may_fan_out && list.slots().any(|element| any_at(element, rest, false, test))
        }
        value if rest.is_empty() => test(Some(slot), value),
        Value::Struct(fields) => any_in(fields, rest, may_fan_out, test),
        Value::Null => {
            let metadata = slot.chunk.metadata();
            let Encoding::Struct(class) = unwrapped(metadata, slot.field).0 else { return false };
            declared(metadata, &metadata[class], rest).is_ok() && test(None, Value::Null)
        }
        _ => false,
    }
}

/// The index of the field with which `path` begins, and the rest of the path.
fn step<'p>(class: &Class, path: &'p str) -> Option<(usize, &'p str)> {
    class.position(path).map(|index| (index, "")).or_else(|| {
        let (name, rest) = path.split_once('.')?;
        Some((class.position(name)?, rest))
    })
}

/// The field, or else the class in which the path went astray and what was left of the path.
fn declared<'a, 'p>(
    metadata: &'a Metadata,
    mut class: &'a Class,
    mut path: &'p str,
) -> Result<Declared<'a>, (&'a Class, &'p str)> {
    let mut lists = 0;
    loop {
        let (index, rest) = step(class, path).ok_or((class, path))?;
        let field = &class.fields[index];
        let (encoding, is_list) = unwrapped(metadata, field);
        lists += usize::from(is_list);
        match encoding {
            _ if rest.is_empty() => return Ok(Declared { field, encoding, lists }),
            Encoding::Struct(inner) => (class, path) = (&metadata[inner], rest),
            _ => return Err((class, path)),
        }
    }
}

/// The encoding of the field's values, and whether it is a list of them.
pub(crate) fn unwrapped(metadata: &Metadata, field: &Field) -> (Encoding, bool) {
    let (mut encoding, mut is_list) = (field.encoding, field.array);
    for _ in 0..=2 * MAX_DEPTH {
        encoding = match encoding {
            Encoding::Key(class) => metadata[class].encoding,
            Encoding::Struct(class) if metadata[class].simple => {
                let only = &metadata[class].fields[0];
                is_list |= only.array;
                only.encoding
            }
            _ => return (encoding, is_list),
        };
    }
    (Encoding::Unknown, is_list)
}

impl FieldSearch {
    pub(crate) fn look_in<'a>(
        &mut self,
        path: &FieldPath,
        metadata: &'a Metadata,
        class: &'a Class,
    ) -> Option<Declared<'a>> {
        match declared(metadata, class, &path.0) {
            Ok(field) => {
                self.is_found = true;
                return Some(field);
            }
            Err((owner, rest)) if !self.is_found => {
                let right = &path.0[..path.0.len() - rest.len()];
                let wrong = rest.split('.').next().unwrap_or(rest).to_lowercase();
                for field in &owner.fields {
                    let likeness = strsim::jaro_winkler(&wrong, &field.name.to_lowercase());
                    let best = self.nearest.as_ref().map(|best| (best.0, best.1));
                    if best < Some((right.len(), likeness)) {
                        let name = format!("{right}{}", field.name);
                        self.nearest = Some((right.len(), likeness, name));
                    }
                }
            }
            Err(_) => {}
        }
        None
    }

    /// Fails if there were types to look in, and none had the field.
    pub(crate) fn judge(&self, path: &FieldPath) -> Result<()> {
        match &self.nearest {
            Some((.., nearest)) if !self.is_found => {
                bail!(Misuse(format!(
                    "no chosen event type has a field `{path}`; the nearest is `{nearest}`"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// The name by which a thread, a class or the like is known.
pub(crate) fn name_of(fields: Struct<'_>) -> Option<Cow<'_, str>> {
    let text = |name| match fields.slots().nth(fields.class().position(name)?)?.recorded() {
        Value::String(text) => Some(text),
        _ => None,
    };
    match fields.type_name() {
        "java.lang.Thread" => text("javaName").or_else(|| text("osName")),
        "java.lang.Class" => text("name").map(|name| name.replace('/', ".").into()),
        _ => text("name"),
    }
}

/// Whether [`name_of`] can name values of this class.
pub(super) fn has_name(class: &Class) -> bool {
    &*class.name == "java.lang.Thread" || class.position("name").is_some()
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.split('.').any(str::is_empty) {
            Err(format!("`{text}` is no field: write names with dots between them"))
        } else if text.split('.').count() > MAX_DEPTH as usize {
            Err(format!("a field can be nested at most {MAX_DEPTH} deep"))
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
