//! The types that every recording declares besides its events. A type's id follows from its place
//! in [`CLASSES`]. New ones go at the end, so that a recovery can add constants to the chunks of
//! an earlier release.

use super::TypeId;

pub(super) const STRING: &str = "java.lang.String";
pub(super) const THREAD: &str = "java.lang.Thread";
pub(super) const CLASS: &str = "java.lang.Class";
pub(super) const METHOD: &str = "jdk.types.Method";
pub(super) const SYMBOL: &str = "jdk.types.Symbol";
pub(super) const FRAME_TYPE: &str = "jdk.types.FrameType";
pub(super) const STACK_TRACE: &str = "jdk.types.StackTrace";
const STACK_FRAME: &str = "jdk.types.StackFrame";
const THREAD_GROUP: &str = "jdk.types.ThreadGroup";
pub(super) const CLASS_LOADER: &str = "jdk.types.ClassLoader";
const MODULE: &str = "jdk.types.Module";
pub(super) const PACKAGE: &str = "jdk.types.Package";

/// The annotation that says where in Rust code an event type is declared.
pub const SOURCE_LOCATION: &str = "rust.types.SourceLocation";

/// Ids 0 and 1 are those of metadata and checkpoints.
pub(super) const FIRST_ID: u32 = 2;
pub(super) const FIRST_EVENT_ID: u32 = FIRST_ID + CLASSES.len() as u32;

/// How many of [`CLASSES`] every release has declared.
pub(crate) const FEWEST_CLASSES: usize = 42;

/// A field's name, the name of its type, and whether it is an array.
pub(super) type Field = (&'static str, &'static str, bool);

pub(super) struct Class {
    pub(super) name: &'static str,
    pub(super) role: Role,
    pub(super) fields: &'static [Field],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Values stand where they are used.
    Inline,
    /// Values stand in a pool.
    Pooled,
    /// Values stand in a pool, and readers show their one field in their place.
    Simple,
    Annotation,
    /// An annotation that says how to show a number.
    ContentType,
    Setting,
}

const fn class(name: &'static str, role: Role, fields: &'static [Field]) -> Class {
    Class { name, role, fields }
}

const fn one(name: &'static str, type_name: &'static str) -> Field {
    (name, type_name, false)
}

const TEXT: &[Field] = &[one("value", STRING)];
const FLAG: &[Field] = &[one("value", "boolean")];

/// The order of the fields is the JDK's, which Mission Control relies on.
#[rustfmt::skip]
pub(super) const CLASSES: &[Class] = &[
    class("boolean", Role::Inline, &[]),
    class("short", Role::Inline, &[]),
    class("int", Role::Inline, &[]),
    class("long", Role::Inline, &[]),
    class("float", Role::Inline, &[]),
    class("double", Role::Inline, &[]),
    class(STRING, Role::Inline, &[]),

    class(SYMBOL, Role::Simple, &[one("string", STRING)]),
    class(FRAME_TYPE, Role::Simple, &[one("description", STRING)]),
    class(THREAD_GROUP, Role::Pooled, &[one("parent", THREAD_GROUP), one("name", STRING)]),
    class(THREAD, Role::Pooled, &[
        one("osName", STRING), one("osThreadId", "long"),
        one("javaName", STRING), one("javaThreadId", "long"), one("group", THREAD_GROUP),
    ]),
    class(CLASS_LOADER, Role::Pooled, &[one("type", CLASS), one("name", SYMBOL)]),
    class(MODULE, Role::Pooled, &[
        one("name", SYMBOL), one("version", SYMBOL), one("location", SYMBOL),
        one("classLoader", CLASS_LOADER),
    ]),
    class(PACKAGE, Role::Pooled, &[
        one("name", SYMBOL), one("module", MODULE), one("exported", "boolean"),
    ]),
    class(CLASS, Role::Pooled, &[
        one("classLoader", CLASS_LOADER), one("name", SYMBOL), one("package", PACKAGE),
        one("modifiers", "int"), one("hidden", "boolean"),
    ]),
    class(METHOD, Role::Pooled, &[
        one("type", CLASS), one("name", SYMBOL), one("descriptor", SYMBOL),
        one("modifiers", "int"), one("hidden", "boolean"),
    ]),
    class(STACK_FRAME, Role::Inline, &[
        one("method", METHOD), one("lineNumber", "int"), one("bytecodeIndex", "int"),
        one("type", FRAME_TYPE),
    ]),
    class(STACK_TRACE, Role::Pooled, &[one("truncated", "boolean"), ("frames", STACK_FRAME, true)]),

    class("jdk.jfr.ContentType", Role::Annotation, &[]),
    class("jdk.jfr.Label", Role::Annotation, TEXT),
    class("jdk.jfr.Description", Role::Annotation, TEXT),
    class("jdk.jfr.Category", Role::Annotation, &[("value", STRING, true)]),
    class("jdk.jfr.Experimental", Role::Annotation, &[]),
    class("jdk.jfr.Contextual", Role::Annotation, &[]),
    class("jdk.jfr.Enabled", Role::Annotation, FLAG),
    class("jdk.jfr.StackTrace", Role::Annotation, FLAG),
    class("jdk.jfr.Threshold", Role::Annotation, TEXT),
    class("jdk.jfr.Period", Role::Annotation, TEXT),
    class("jdk.jfr.Throttle", Role::Annotation, TEXT),
    class(SOURCE_LOCATION, Role::Annotation, TEXT),
    class("jdk.jfr.DataAmount", Role::ContentType, TEXT),
    class("jdk.jfr.Timespan", Role::ContentType, TEXT),
    class("jdk.jfr.Timestamp", Role::ContentType, TEXT),
    class("jdk.jfr.Percentage", Role::ContentType, &[]),
    class("jdk.jfr.Frequency", Role::ContentType, &[]),
    class("jdk.jfr.MemoryAddress", Role::ContentType, &[]),
    class("jdk.jfr.Unsigned", Role::ContentType, &[]),

    class("jdk.settings.Enabled", Role::Setting, &[]),
    class("jdk.settings.StackTrace", Role::Setting, &[]),
    class("jdk.settings.Threshold", Role::Setting, &[]),
    class("jdk.settings.Period", Role::Setting, &[]),
    class("jdk.settings.Throttle", Role::Setting, &[]),

    // Pyroscope refuses a file that does not declare it.
    class("jdk.types.ThreadState", Role::Simple, &[one("name", STRING)]),
];

/// Finds a class by its name.
///
/// # Panics
/// If it is not in [`CLASSES`]. No name here comes from a user.
pub(super) fn find(name: &str) -> (TypeId, &'static Class) {
    let found = (FIRST_ID..).zip(CLASSES).find(|(_, class)| class.name == name);
    let (id, class) = found.unwrap_or_else(|| panic!("{name} is not in the schema"));
    (TypeId(id), class)
}
