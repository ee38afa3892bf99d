//! Naming on any platform, through `backtrace`.

mod module_info;

use std::ffi::c_void;

use jfr_format::write::Frame;
use jfr_symbols::{RecorderCode, SourceFunction};

use self::module_info::ModuleInfo;
use super::{FrameNames, NamedFrame};

/// The address of a call instruction's last byte, and the module that holds it.
pub(super) struct CodeAddress {
    address: usize,
    module: ModuleInfo,
}

impl CodeAddress {
    pub(super) fn of(return_address: usize) -> Self {
        let address = return_address.saturating_sub(1);
        Self { address, module: ModuleInfo::containing(address).unwrap_or_default() }
    }

    pub(super) fn unnamed(&self) -> Frame {
        Frame::of_address(&self.module.name, self.address.wrapping_sub(self.module.base) as u64)
    }

    pub(super) fn may_change(&self) -> bool {
        ModuleInfo::containing(Self::of as *const () as usize)
            .is_none_or(|own| own.base != self.module.base)
    }
}

pub(super) struct Symbolizer {
    ours: RecorderCode,
}

impl Default for Symbolizer {
    fn default() -> Self {
        Self { ours: RecorderCode::locate(|landmark| functions_at(landmark).pop()?.file) }
    }
}

impl Symbolizer {
    /// The frames at an address, or none if it has no name.
    pub(super) fn frames(&mut self, code: &CodeAddress, detail: FrameNames) -> Vec<NamedFrame> {
        let mut functions = functions_at(code.address);
        if detail == FrameNames::Symbols {
            let outer = functions.pop().map(|outer| SourceFunction { line: None, ..outer });
            functions = Vec::from_iter(outer);
        }
        jfr_symbols::frames(&functions, &code.module.name, &self.ours)
    }

    pub(super) fn release(self) {
        backtrace::clear_symbol_cache();
    }
}

fn functions_at(address: usize) -> Vec<SourceFunction> {
    let mut functions = Vec::new();
    // `resolve` expects a return address, and steps back by one.
    backtrace::resolve(address.wrapping_add(1) as *mut c_void, |symbol| {
        functions.extend(symbol.name().map(|name| SourceFunction {
            name: String::from_utf8_lossy(name.as_bytes()).into_owned(),
            file: symbol.filename().map(|file| file.to_string_lossy().into_owned()),
            line: symbol.lineno(),
        }));
    });
    jfr_symbols::name_async_bodies(&mut functions);
    functions
}

/// Modules are listed on Linux alone.
#[cfg(not(target_os = "linux"))]
pub(crate) fn modules() -> Vec<jfr_format::module::Module> {
    Vec::new()
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn module_changes() -> u64 {
    0
}
