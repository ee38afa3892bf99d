//! Names the frames of a finished recording, from the binaries that the recorded process had loaded.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use jfr_format::module::{self, Module, Shown};
use jfr_format::write::Frame;

use crate::elf::{Descriptors, ElfFile, ElfNames, MemoryLimits};
use crate::recorder_code::{CORE_SYMBOL, RecorderCode};

/// The caches are large: a recording's addresses come in no order, and `rjfr` does not share its
/// process with a program whose memory matters.
const LIMITS: MemoryLimits = MemoryLimits { debug_info: 4 << 30, caches: 512 << 20 };

/// A program, a shared library, or the separate debug file of one.
#[derive(Debug)]
pub struct Binary {
    /// The binary's build id and fingerprint.
    pub build: Module,
    /// Whether the file has debug info that is too large, damaged, or packed in an unknown way.
    pub has_unread_debug_info: bool,
    names: ElfNames,
    ours: RecorderCode,
}

impl Binary {
    /// Opens the file, and indexes its symbols and debug info.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = ElfFile::open(path, Descriptors::Private)?;
        let function_table = file.read_section(".eh_frame_hdr").filter(|bytes| !bytes.is_empty());
        let build = Module {
            build_id: module::build_id(&file.identity().build_id.unwrap_or_default()),
            fingerprint: function_table.as_deref().map(module::fingerprint).unwrap_or_default(),
            ..Module::default()
        };
        let has_debug_info = file.has_section(".debug_info") || file.has_section(".zdebug_info");
        let names = ElfNames::of(&file, LIMITS);
        // The linker drops unused functions, so no single one is sure to be there.
        let file_at = |address| names.functions(address).pop()?.file;
        let ours = (names.addresses_of(CORE_SYMBOL).filter_map(file_at))
            .find_map(|file| RecorderCode::around(&file))
            .unwrap_or_default();
        let has_unread_debug_info = has_debug_info && !names.has_debug_info();
        Ok(Self { build, has_unread_debug_info, names, ours })
    }

    /// Whether this file is the same build as the module that the process had loaded.
    pub fn matches(&self, module: &Module) -> bool {
        self.build.is_same_build(module)
    }

    /// Whether the file's debug info has been read, which gives lines and inlined functions.
    pub fn has_debug_info(&self) -> bool {
        self.names.has_debug_info()
    }

    /// The frames at an address of `module`, innermost first. There are none if it is another build.
    pub fn frames(&self, module: &Module, address: u64) -> Vec<(Frame, Shown)> {
        if !self.matches(module) {
            return Vec::new();
        }
        let frames = crate::frames(&self.names.functions(address), &module.name, &self.ours);
        frames.into_iter().map(|named| (named.frame, named.shown)).collect()
    }
}

/// The files at the paths from which a process had loaded its modules.
#[derive(Debug, Default)]
pub struct Originals {
    opened: HashMap<PathBuf, Option<Binary>>,
    /// For each file that could not be used, its path and the reason.
    pub skipped: Vec<String>,
}

impl Originals {
    /// The frames at an address of `module`, innermost first. Opens the module's file at first use.
    pub fn frames(&mut self, module: &Module, address: u64) -> Vec<(Frame, Shown)> {
        let open = || {
            // The kernel's own library has no file.
            if !module.path.is_absolute() {
                return None;
            }
            let reason = match Binary::open(&module.path) {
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
