//! Asks the C library what it has loaded.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use jfr_format::module::fingerprint;
use jfr_symbols::Identity;
use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, NT_GNU_BUILD_ID, PT_GNU_EH_FRAME, PT_LOAD, PT_NOTE, ProgramType};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};

#[cfg(target_pointer_width = "64")]
type Elf = object::elf::FileHeader64<NativeEndian>;
#[cfg(target_pointer_width = "32")]
type Elf = object::elf::FileHeader32<NativeEndian>;
type Segment = <Elf as FileHeader>::ProgramHeader;

/// The program or a shared library, as it is loaded now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::stack::names) struct Module {
    /// The name that it was loaded by. The program's may be empty.
    pub(in crate::stack::names) path: PathBuf,
    /// What the loader added to the addresses in the file.
    pub(in crate::stack::names) bias: usize,
    pub(in crate::stack::names) addresses: Range<usize>,
    pub(in crate::stack::names) identity: Identity,
    pub(in crate::stack::names) role: Role,
    /// For a library, how many had been unloaded so far: after one more, this may be another.
    unloads: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stack::names) enum Role {
    Program,
    /// The shared library that this code is part of.
    Recorder,
    /// The C library, which stays loaded as long as this code does.
    Libc,
    /// Any other library, which may be unloaded.
    Library,
}

impl Module {
    pub(in crate::stack::names) fn containing(address: usize) -> Option<Self> {
        let mut found = None;
        each_image(|image| {
            found = image.holds(address, 1).then(|| image.module());
            found.is_some()
        });
        found
    }

    /// Each with its fingerprint, if it has no build id.
    pub(super) fn all() -> Vec<(Self, Option<String>)> {
        let mut all = Vec::new();
        each_image(|image| {
            let table = image.contents(PT_GNU_EH_FRAME).next();
            let table = table.filter(|_| image.build_id().is_none());
            all.push((image.module(), table.map(|(_, bytes)| fingerprint(bytes))));
            false
        });
        all
    }

    /// What an address of the process is in the module's file.
    pub(in crate::stack::names) fn offset_of(&self, address: usize) -> u64 {
        address.wrapping_sub(self.bias) as u64
    }
}

/// A number that changes when a library is loaded or unloaded.
pub(crate) fn module_changes() -> u64 {
    let mut changes = 0;
    each_image(|image| {
        changes = image.loads.wrapping_add(image.unloads);
        true
    });
    changes
}

struct Search<'a> {
    is_first: bool,
    is_done: &'a mut dyn FnMut(&Image<'_>) -> bool,
}

fn each_image(mut is_done: impl FnMut(&Image<'_>) -> bool) {
    let mut search = Search { is_first: true, is_done: &mut is_done };
    // A child of `fork` may find the loader's lock taken for good.
    let _pass = crate::base::fork::gate::Pass::new();
    // SAFETY: `visit` gets the `Search` that it expects, and is not called after this returns.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
    // SAFETY: The loader passes a valid description, and the pointer from `each_image`.
    let (info, search) = unsafe { (&*info, &mut *search.cast::<Search<'_>>()) };
    let is_first = std::mem::take(&mut search.is_first);
    if info.dlpi_phdr.is_null() {
        return 0;
    }
    // SAFETY: These are the module's program headers. It cannot be unloaded during this call.
    let segments: &[Segment] =
        unsafe { slice::from_raw_parts(info.dlpi_phdr.cast(), info.dlpi_phnum.into()) };
    // SAFETY: A name that is not null is a C string.
    let name = (!info.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(info.dlpi_name) });
    let (name, bias) = (name.unwrap_or_default(), info.dlpi_addr as usize);
    let (loads, unloads) = (info.dlpi_adds, info.dlpi_subs);
    (search.is_done)(&Image { name, bias, segments, is_first, loads, unloads }).into()
}

/// A module's memory, while the loader keeps it from being unloaded.
struct Image<'loaded> {
    name: &'loaded CStr,
    bias: usize,
    segments: &'loaded [Segment],
    /// The loader lists the program first.
    is_first: bool,
    /// How many modules the process has loaded, and how many unloaded.
    loads: u64,
    unloads: u64,
}

impl<'loaded> Image<'loaded> {
    fn module(&self) -> Module {
        let role = if self.is_first {
            Role::Program
        } else if self.holds(visit as *const () as usize, 1) {
            Role::Recorder
        } else if self.holds(libc::dl_iterate_phdr as *const () as usize, 1) {
            Role::Libc
        } else {
            Role::Library
        };
        let start = self.loaded().map(|(start, _)| start).min().unwrap_or(0);
        let end = self.loaded().map(|(start, size)| start.saturating_add(size)).max().unwrap_or(0);
        Module {
            path: OsStr::from_bytes(self.name.to_bytes()).into(),
            bias: self.bias,
            addresses: start..end,
            identity: Identity {
                build_id: self.build_id().map(<[u8]>::to_vec),
                program_headers: object::bytes_of_slice(self.segments).to_vec(),
            },
            role,
            unloads: if role == Role::Library { self.unloads } else { 0 },
        }
    }

    fn start_and_size(&self, segment: &Segment) -> (usize, usize) {
        let start = self.bias.wrapping_add(segment.p_vaddr(NativeEndian) as usize);
        (start, segment.p_memsz(NativeEndian) as usize)
    }

    fn loaded(&self) -> impl Iterator<Item = (usize, usize)> {
        let loaded = self.segments.iter().filter(|it| it.p_type(NativeEndian) == PT_LOAD);
        loaded.map(|segment| self.start_and_size(segment))
    }

    fn holds(&self, address: usize, length: usize) -> bool {
        self.loaded()
            .any(|(start, size)| address.wrapping_sub(start).saturating_add(length) <= size)
    }

    /// The segments of a type that is never written to, with their bytes.
    fn contents(&self, kind: ProgramType) -> impl Iterator<Item = (&Segment, &'loaded [u8])> {
        self.segments.iter().filter(move |it| it.p_type(NativeEndian) == kind).filter_map(|it| {
            let (start, size) = self.start_and_size(it);
            // SAFETY: The bytes lie within a loaded segment, and nothing writes to them.
            let bytes = || unsafe { slice::from_raw_parts(start as *const u8, size) };
            self.holds(start, size).then(|| (it, bytes()))
        })
    }

    fn build_id(&self) -> Option<&'loaded [u8]> {
        self.contents(PT_NOTE).find_map(|(segment, bytes)| {
            NoteIterator::<Elf>::new(NativeEndian, segment.p_align(NativeEndian), bytes)
                .ok()?
                .map_while(Result::ok)
                .find(|it| it.name() == ELF_NOTE_GNU && it.n_type(NativeEndian) == NT_GNU_BUILD_ID)
                .map(|note| note.desc())
        })
    }
}

/// The path that was passed to `execve` to start this process. It may be relative.
pub(super) fn path_given_to_exec() -> Option<PathBuf> {
    // SAFETY: It has no preconditions.
    let path = unsafe { libc::getauxval(libc::AT_EXECFN) } as *const libc::c_char;
    if path.is_null() {
        return None;
    }
    // SAFETY: The kernel has put this C string on the first stack, where it stays.
    let path = unsafe { CStr::from_ptr(path) };
    Some(OsStr::from_bytes(path.to_bytes()).into())
}

/// Gives freed memory back to the system, which glibc does not do by itself for small blocks.
pub(super) fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: It has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
