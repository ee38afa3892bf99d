//! Gives functions the pool keys that they keep for the life of the process.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Frame, FrameKind, loader_of, package_of};

/// Every class and method that has been in a stack trace. It grows with the program's code, not
/// with its events.
#[derive(Debug, Default)]
pub struct Methods {
    name_indexes: HashMap<Arc<str>, u32>,
    class_indexes: HashMap<Arc<str>, u32>,
    method_indexes: HashMap<(u32, Arc<str>), u32>,
    /// The names of classes, packages and loaders.
    pub(super) names: Vec<Arc<str>>,
    pub(super) classes: Vec<ClassNames>,
    /// For each method, the index of its class and the method's name.
    pub(super) methods: Vec<(u32, Arc<str>)>,
}

/// A class, as indexes into [`Methods::names`].
#[derive(Clone, Copy, Debug)]
pub(super) struct ClassNames {
    pub(super) name: u32,
    pub(super) package: Option<u32>,
    pub(super) loader: Option<u32>,
}

/// A [`Frame`] whose names are interned in a [`Methods`].
#[derive(Clone, Copy, Debug)]
pub struct FrameRef {
    pub(super) method: u32,
    pub(super) line: Option<u32>,
    pub(super) kind: FrameKind,
}

impl Methods {
    /// Finds or adds the frame's class and method.
    pub fn intern(&mut self, frame: Frame) -> FrameRef {
        let class = self.intern_class(frame.class);
        let method = intern(&mut self.method_indexes, &mut self.methods, (class, frame.method));
        FrameRef { method, line: frame.line, kind: frame.kind }
    }

    fn intern_class(&mut self, name: Arc<str>) -> u32 {
        *self.class_indexes.entry(name).or_insert_with_key(|name| {
            let mut index_of = |name| intern(&mut self.name_indexes, &mut self.names, name);
            self.classes.push(ClassNames {
                name: index_of(Arc::clone(name)),
                package: package_of(name).map(|package| index_of(package.into())),
                loader: loader_of(name).map(|loader| index_of(loader.into())),
            });
            self.classes.len() as u32 - 1
        })
    }
}

fn intern<T: Clone + Eq + std::hash::Hash>(
    indexes: &mut HashMap<T, u32>,
    all: &mut Vec<T>,
    value: T,
) -> u32 {
    *indexes.entry(value).or_insert_with_key(|value| {
        all.push(value.clone());
        all.len() as u32 - 1
    })
}
