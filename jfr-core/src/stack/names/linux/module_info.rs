//! What naming keeps about a loaded module. It is a copy, so it stays valid if the module is unloaded.

use std::ffi::OsStr;
use std::ops::{ControlFlow, Range};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jfr_format::module::fingerprint;
use jfr_symbols::BuildIdentity;

use crate::stack::loader::{self, ListedModule};

/// The program or a shared library, as it is loaded now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::stack::names) struct ModuleInfo {
    /// The name by which the module was loaded. The program's may be empty.
    pub(super) path: PathBuf,
    /// What the loader has added to the addresses in the module's file.
    pub(super) bias: usize,
    pub(in crate::stack::names) addresses: Range<usize>,
    pub(in crate::stack::names) identity: BuildIdentity,
    pub(super) role: ModuleRole,
    /// For a library that can be unloaded, how many modules the process had unloaded. Once that
    /// number has changed, another library may be at the same address.
    unloads: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ModuleRole {
    Program,
    /// The shared library that this code is part of.
    Recorder,
    /// The C library, which stays loaded as long as this code does.
    Libc,
    /// Any other library, which may be unloaded.
    Library,
}

impl ModuleInfo {
    pub(in crate::stack::names) fn containing(address: usize) -> Option<Self> {
        let mut found = None;
        loader::for_each_module(|listed| {
            if !listed.module.contains(address) {
                return ControlFlow::Continue(());
            }
            found = Some(Self::of(listed));
            ControlFlow::Break(())
        });
        found
    }

    /// All loaded modules. One that has no build id comes with a fingerprint of its unwind tables.
    pub(super) fn all() -> Vec<(Self, Option<String>)> {
        let mut all = Vec::new();
        loader::for_each_module(|listed| {
            let tables =
                listed.module.eh_frame_hdr().filter(|_| listed.module.build_id().is_none());
            all.push((Self::of(listed), tables.map(fingerprint)));
            ControlFlow::Continue(())
        });
        all
    }

    /// Turns an address of the process into the address that the module's file has for it.
    pub(in crate::stack::names) fn offset_of(&self, address: usize) -> u64 {
        address.wrapping_sub(self.bias) as u64
    }

    fn of(listed: &ListedModule<'_>) -> Self {
        let module = listed.module;
        let role = if listed.is_program {
            ModuleRole::Program
        } else if module.contains(module_changes as *const () as usize) {
            ModuleRole::Recorder
        } else if module.contains(libc::dl_iterate_phdr as *const () as usize) {
            ModuleRole::Libc
        } else {
            ModuleRole::Library
        };
        let start = module.mapped_ranges().map(|range| range.start).min().unwrap_or(0);
        let end = module.mapped_ranges().map(|range| range.end).max().unwrap_or(0);
        Self {
            path: OsStr::from_bytes(listed.name.to_bytes()).into(),
            bias: module.bias(),
            addresses: start..end,
            identity: BuildIdentity {
                build_id: module.build_id().map(<[u8]>::to_vec),
                program_headers: object::bytes_of_slice(module.segments()).to_vec(),
            },
            role,
            unloads: if role == ModuleRole::Library { listed.unloads } else { 0 },
        }
    }
}

/// A number that changes when a library is loaded or unloaded.
pub(crate) fn module_changes() -> u64 {
    let mut changes = 0;
    loader::for_each_module(|listed| {
        changes = listed.loads.wrapping_add(listed.unloads);
        ControlFlow::Break(())
    });
    changes
}
