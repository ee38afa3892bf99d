//! A recorded stack trace, and its frames.

use std::borrow::Cow;
use std::fmt;

use super::{Array, Struct, Value};

/// The calls that led to an event.
#[derive(Clone, Copy)]
pub struct StackTrace<'a>(Struct<'a>);

impl<'a> StackTrace<'a> {
    pub(super) fn new(fields: Struct<'a>) -> Option<Self> {
        // Format 1.0 has it in another package.
        fields.type_name().ends_with(".types.StackTrace").then_some(Self(fields))
    }

    /// The frames, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'a>> + use<'a> {
        let values = self.0.optional::<Array<'a>>("frames").into_iter().flat_map(|all| all.iter());
        values.filter_map(|value| match value {
            Value::Struct(fields) => Some(Frame(fields)),
            _ => None,
        })
    }

    /// Whether the stack was deeper than the recorder's limit, so that outer frames are missing.
    pub fn is_truncated(&self) -> bool {
        self.0.optional("truncated").unwrap_or(false)
    }

    /// All that was recorded about it.
    pub fn as_struct(&self) -> Struct<'a> {
        self.0
    }
}

impl fmt::Debug for StackTrace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.frames()).finish()
    }
}

/// One call in a [`StackTrace`].
///
/// The format names a function by class and method. For `shop::cart::add` they are `shop::cart`
/// and `add`.
#[derive(Clone, Copy)]
pub struct Frame<'a>(Struct<'a>);

impl<'a> Frame<'a> {
    /// The Rust path that leads to the function, or a Java class such as `java/lang/String`.
    /// It is empty if the recording lacks it.
    pub fn class(&self) -> Cow<'a, str> {
        let class = self.function().and_then(|method| method.optional::<Struct<'a>>("type"));
        class.and_then(|class| class.optional("name")).unwrap_or_default()
    }

    /// The function's own name. It is empty if the recording lacks it.
    pub fn method(&self) -> Cow<'a, str> {
        self.function().and_then(|method| method.optional("name")).unwrap_or_default()
    }

    /// The line in the source file, if it is known.
    pub fn line(&self) -> Option<u32> {
        self.0.optional("lineNumber").filter(|&line| line != 0)
    }

    /// What kind of code it is, such as `Rust`, `Inlined`, `Native` or `JIT compiled`.
    /// It is empty if the recording lacks it.
    pub fn kind(&self) -> Cow<'a, str> {
        self.0.optional("type").unwrap_or_default()
    }

    /// All that was recorded about it.
    pub fn as_struct(&self) -> Struct<'a> {
        self.0
    }

    fn function(&self) -> Option<Struct<'a>> {
        self.0.optional("method")
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("class", &self.class())
            .field("method", &self.method())
            .field("line", &self.line())
            .field("kind", &self.kind())
            .finish()
    }
}
