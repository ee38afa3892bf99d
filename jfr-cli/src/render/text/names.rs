//! Threads, classes, methods and the like, each on one line. The text is not escaped yet.

use std::borrow::Cow;

use jfr_format::read::Struct;

use crate::model::{Cell, Fields};

/// The structs that have a form of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KnownStruct {
    Thread,
    Class,
    ClassLoader,
    Method,
    StackFrame,
    StackTrace,
    OldObject,
}

impl KnownStruct {
    pub(super) fn of(value: Struct<'_>) -> Option<Self> {
        let name = value.type_name();
        let packages = ["java.lang.", "jdk.types.", "com.oracle.jfr.types."];
        Some(match packages.iter().find_map(|package| name.strip_prefix(package))? {
            "Thread" => Self::Thread,
            "Class" => Self::Class,
            "ClassLoader" => Self::ClassLoader,
            "Method" => Self::Method,
            "StackFrame" => Self::StackFrame,
            "StackTrace" => Self::StackTrace,
            "OldObject" => Self::OldObject,
            _ => return None,
        })
    }
}

/// `"main" (javaThreadId = 1)`.
pub(super) fn thread(thread: Struct<'_>) -> String {
    let name = |field| thread.text(field).unwrap_or("null".into());
    match thread.integer("javaThreadId") {
        Some(id @ 1..) => {
            let kind = if thread.is_set("virtual") { ", virtual" } else { "" };
            format!("\"{}\" (javaThreadId = {id}{kind})", name("javaName"))
        }
        _ => {
            let id = thread.integer("osThreadId").unwrap_or(-1);
            format!("\"{}\" (osThreadId = {id})", name("osName"))
        }
    }
}

/// `int[] (classLoader = bootstrap)`.
pub(super) fn class(class: Struct<'_>) -> String {
    let loader = class.child("classLoader").and_then(|loader| {
        loader.text("name").map(Cow::into_owned).or_else(|| loader.child("type").map(class_name))
    });
    format!("{} (classLoader = {})", type_name(class, None), loader.as_deref().unwrap_or("null"))
}

/// `java.net.URLClassLoader (id = 3)`, where the id is the key that `cell` holds.
pub(super) fn class_loader(loader: Struct<'_>, cell: Cell<'_>) -> String {
    let Some(name) = loader.child("type").map(class_name) else { return "null".to_owned() };
    match cell.key() {
        Some(key) => format!("{name} (id = {})", key.cast_signed()),
        None => name,
    }
}

/// `java.lang.Thread.sleep(long, int)`.
pub(super) fn method(method: Struct<'_>) -> String {
    let owner = method.child("type").map_or_else(|| "null".to_owned(), class_name);
    let name = method.text("name").unwrap_or("null".into());
    let descriptor = method.text("descriptor").unwrap_or_default();
    let inside = descriptor.strip_prefix('(').and_then(|rest| rest.rsplit_once(')'));
    let mut rest = inside.map_or("", |(parameters, _)| parameters);
    let parameters = std::iter::from_fn(|| {
        let (name, dimensions) = next_type(&mut rest)?;
        Some(name.rsplit(['/', '.']).next()?.to_owned() + &"[]".repeat(dimensions))
    });
    format!("{owner}.{name}({})", parameters.collect::<Vec<_>>().join(", "))
}

/// `java.lang.Thread.run() line: 7`.
pub(super) fn frame(frame: Struct<'_>) -> String {
    let method = frame.child("method").map_or_else(|| "null".to_owned(), method);
    match frame.integer("lineNumber") {
        Some(line @ 0..) => format!("{method} line: {line}"),
        _ => method,
    }
}

/// `byte[64]` or `java.util.HashMap Size: 3`.
pub(super) fn old_object(object: Struct<'_>, length: Option<i64>) -> String {
    let name = object.child("type").map(|class| type_name(class, length)).unwrap_or_default();
    match object.text("description") {
        Some(description) => format!("{name} {description}"),
        None => name,
    }
}

fn class_name(class: Struct<'_>) -> String {
    class.text("name").unwrap_or("null".into()).replace('/', ".")
}

/// A class as Java source spells it, with the length if it is an array's.
fn type_name(class: Struct<'_>, length: Option<i64>) -> String {
    let name = class_name(class);
    let Some((element, dimensions @ 1..)) = next_type(&mut &*name) else { return name };
    let length = length.filter(|&length| length > 0).map(|length| length.to_string());
    format!("{element}[{}]{}", length.unwrap_or_default(), "[]".repeat(dimensions - 1))
}

/// Takes a type off the front of a JVM descriptor: its element's name, and its dimensions.
fn next_type<'a>(descriptor: &mut &'a str) -> Option<(&'a str, usize)> {
    let element = descriptor.trim_start_matches('[');
    let dimensions = descriptor.len() - element.len();
    let (tag, mut rest) = element.split_at_checked(1)?;
    let name = match tag {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        "L" => {
            let (name, after) = rest.split_once(';')?;
            rest = after;
            name
        }
        _ => return None,
    };
    *descriptor = rest;
    Some((name, dimensions))
}
