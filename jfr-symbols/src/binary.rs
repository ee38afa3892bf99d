//! Names the frames of a recording afterwards, from files that are the builds which it lists.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use jfr_format::module::{self, Module};
use jfr_format::write::Frame;
use object::{Object, ObjectSection};

use crate::elf::ElfNames;
use crate::recorder_code::{LANDMARK_SYMBOL, RecorderCode};

/// Past this many bytes of debug info, names come from the symbol table alone.
const MAX_DEBUG_INFO: u64 = 4 << 30;

/// A program, a shared library, or the separate debug file of one.
#[derive(Debug)]
pub struct Binary {
    /// Its build id and fingerprint.
    pub build: Module,
    /// Whether it has debug info that is too large, damaged, or packed in an unknown way.
    pub has_unread_debug_info: bool,
    names: ElfNames,
    ours: RecorderCode,
}

impl Binary {
    /// Maps the file, which must not be changed in place while this lives.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (mut build, mut has_debug_info) = (Module::default(), false);
        let names = ElfNames::open_if(path, MAX_DEBUG_INFO, |file| {
            build.build_id = module::build_id(file.build_id().ok().flatten().unwrap_or_default());
            let table = file.section_by_name(".eh_frame_hdr").and_then(|it| it.data().ok());
            let table = table.filter(|bytes| !bytes.is_empty());
            build.fingerprint = table.map(module::fingerprint).unwrap_or_default();
            has_debug_info = file.has_debug_symbols();
            true
        })?;
        let landmark = names.address_of(LANDMARK_SYMBOL);
        let file = landmark.and_then(|address| names.functions(address).pop()?.file);
        let ours = file.and_then(|file| RecorderCode::around(&file)).unwrap_or_default();
        let has_unread_debug_info = has_debug_info && !names.has_debug_info();
        Ok(Self { build, has_unread_debug_info, names, ours })
    }

    /// Whether it is the build that the process had loaded.
    pub fn matches(&self, module: &Module) -> bool {
        self.build.is_same_build(module)
    }

    /// Whether it knows lines and inlined functions.
    pub fn has_debug_info(&self) -> bool {
        self.names.has_debug_info()
    }

    /// Answers as a [`Namer`](module::Namer) does. Another build gives no frames.
    pub fn frames(&self, module: &Module, address: u64) -> Vec<(Frame, bool)> {
        if !self.matches(module) {
            return Vec::new();
        }
        let frames = crate::frames(&self.names.functions(address), &module.name, &self.ours);
        frames.into_iter().map(|named| (named.frame, named.recorder)).collect()
    }
}

/// The files at the paths from which a process had loaded its modules.
#[derive(Debug, Default)]
pub struct Originals {
    opened: HashMap<PathBuf, Option<Binary>>,
    /// Why some were not used.
    pub skipped: Vec<String>,
}

impl Originals {
    /// Answers as a [`Namer`](module::Namer) does.
    pub fn frames(&mut self, module: &Module, address: u64) -> Vec<(Frame, bool)> {
        let open = || {
            // The kernel's own library has no file.
            let opened = module.path.is_absolute().then(|| Binary::open(&module.path))?;
            let reason = match opened {
                Ok(binary) if binary.matches(module) => return Some(binary),
                Ok(_) => "it is another build now".to_owned(),
                Err(cause) => cause.to_string(),
            };
            self.skipped.push(format!("{}: {reason}", module.path.display()));
            None
        };
        let binary = self.opened.entry(module.path.clone()).or_insert_with(open);
        binary.as_ref().map(|binary| binary.frames(module, address)).unwrap_or_default()
    }
}
