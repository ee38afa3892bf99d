//! Naming on Linux: finds the module that holds an address, and then the module's file.

mod affordable;
mod module_info;
mod program;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{fs, str};

use jfr_format::module;
use jfr_format::write::Frame;
use jfr_symbols::{Descriptors, ElfNames, MemoryLimits, RecorderCode};

pub(super) use self::module_info::ModuleInfo;
use self::module_info::ModuleRole;
pub(crate) use self::module_info::module_changes;
use super::{FrameNames, NamedFrame};

/// Leads to the file that the process runs, even after another has taken its name.
const PROGRAM: &str = "/proc/self/exe";

/// Past this many bytes of debug info, names come from the symbol table alone.
const MAX_DEBUG_INFO: u64 = 100 << 20;

/// About how many bytes the caches of a file's debug info may take.
const CACHES: usize = 6 << 20;

/// The address of a call instruction's last byte, and the module that holds it.
pub(super) struct CodeAddress {
    address: usize,
    module: Option<ModuleInfo>,
}

impl CodeAddress {
    pub(super) fn of(return_address: usize) -> Self {
        let address = return_address.saturating_sub(1);
        Self { address, module: ModuleInfo::containing(address) }
    }

    pub(super) fn unnamed(&self) -> Frame {
        match &self.module {
            Some(module) => Frame::of_address(&file_name(module), module.offset_of(self.address)),
            None => Frame::of_address("", self.address as u64),
        }
    }

    pub(super) fn may_change(&self) -> bool {
        self.module.as_ref().is_none_or(|module| module.role == ModuleRole::Library)
    }
}

/// The files that have been opened for their names.
#[derive(Default)]
pub(super) struct Symbolizer {
    by_bias: HashMap<usize, OpenedModule>,
}

struct OpenedModule {
    module: ModuleInfo,
    file_name: String,
    names: Option<ElfNames>,
    ours: RecorderCode,
}

impl Symbolizer {
    /// The frames at an address, or none if it has no name.
    pub(super) fn frames(&mut self, code: &CodeAddress, detail: FrameNames) -> Vec<NamedFrame> {
        let Some(module) = &code.module else { return Vec::new() };
        let detail = affordable::detail(detail);
        if detail == FrameNames::Off {
            self.by_bias.clear();
            return Vec::new();
        }
        if self.by_bias.get(&module.bias).is_some_and(|opened| opened.module != *module) {
            self.by_bias.remove(&module.bias);
        }
        let open = || OpenedModule::new(module, code.address, detail);
        let opened = self.by_bias.entry(module.bias).or_insert_with(open);
        let Some(names) = &mut opened.names else { return Vec::new() };
        if detail == FrameNames::Symbols {
            names.drop_debug_info();
        }
        let functions = names.functions(module.offset_of(code.address));
        jfr_symbols::frames(&functions, &opened.file_name, &opened.ours)
    }

    pub(super) fn release(self) {
        drop(self);
        // glibc does not give small freed blocks back to the system by itself.
        #[cfg(target_env = "gnu")]
        #[expect(unsafe_code)]
        // SAFETY: The call has no preconditions.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

impl OpenedModule {
    fn new(module: &ModuleInfo, address: usize, detail: FrameNames) -> Self {
        let is_own = matches!(module.role, ModuleRole::Program | ModuleRole::Recorder);
        let debug_info = if is_own && detail == FrameNames::Lines { MAX_DEBUG_INFO } else { 0 };
        let limits = MemoryLimits { debug_info, caches: CACHES };
        let descriptors = match crate::base::descriptors::uses_private_table() {
            true => Descriptors::Private,
            false => Descriptors::Shared,
        };
        let open = |path: &Path| {
            // Debug info that is packed with zstd is unpacked into a temporary file.
            crate::base::os::without_size_signal(|| {
                ElfNames::open(path, &module.identity, limits, descriptors)
            })
        };
        let names = match module.role {
            ModuleRole::Program => open(Path::new(PROGRAM))
                .or_else(|| open(&file_mapped_at(address)?))
                .or_else(|| open(&program::path())),
            // The name that a library was loaded by may lead to another file by now, and only a
            // build id would show that.
            _ => file_mapped_at(address)
                .and_then(|path| open(&path))
                .or_else(|| module.identity.build_id.as_ref().and_then(|_| open(&module.path))),
        };
        let ours = RecorderCode::locate(|landmark| {
            names.as_ref()?.functions(module.offset_of(landmark)).pop()?.file
        });
        Self { module: module.clone(), file_name: file_name(module), names, ours }
    }
}

/// All modules that are loaded, the program first.
pub(crate) fn modules() -> Vec<module::Module> {
    let describe = |(module, fingerprint): (ModuleInfo, Option<String>)| module::Module {
        name: file_name(&module),
        build_id: module::build_id(module.identity.build_id.as_deref().unwrap_or_default()),
        fingerprint: fingerprint.unwrap_or_default(),
        bias: module.bias as u64,
        addresses: module.addresses.start as u64..module.addresses.end as u64,
        path: match module.role {
            ModuleRole::Program => program::path(),
            // The kernel's own library has a bare name, and no file.
            _ if module.path.parent() == Some(Path::new("")) => module.path,
            _ => path::absolute(&module.path).unwrap_or(module.path),
        },
    };
    ModuleInfo::all().into_iter().map(describe).collect()
}

fn file_name(module: &ModuleInfo) -> String {
    let path =
        if module.role == ModuleRole::Program { program::path() } else { module.path.clone() };
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The present path of the file that is mapped at `address`. If the file has been deleted or
/// replaced, the kernel gives a path that leads nowhere.
fn file_mapped_at(address: usize) -> Option<PathBuf> {
    fs::read("/proc/self/maps").ok()?.split(|&byte| byte == b'\n').find_map(|line| {
        // The fields are range, permissions, offset, device, inode and path.
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = Path::new(OsStr::from_bytes(fields.nth(4)?.trim_ascii_start()));
        (range.contains(&address) && path.is_absolute()).then(|| path.to_owned())
    })
}
