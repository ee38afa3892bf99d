//! Asks the C library what it has loaded.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, NT_GNU_BUILD_ID, PT_LOAD, PT_NOTE};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};

use crate::names::elf::Identity;

#[cfg(target_pointer_width = "64")]
type Elf = object::elf::FileHeader64<NativeEndian>;
#[cfg(target_pointer_width = "32")]
type Elf = object::elf::FileHeader32<NativeEndian>;
type Segment = <Elf as FileHeader>::ProgramHeader;

/// The program or a shared library, as it is loaded now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::names) struct Module {
    /// The name that it was loaded by. The program's may be empty.
    pub(in crate::names) path: PathBuf,
    /// What the loader added to the addresses in the file.
    pub(in crate::names) bias: usize,
    pub(in crate::names) identity: Identity,
    pub(in crate::names) role: Role,
    /// For a library, how many had been unloaded so far: after one more, this may be another.
    unloads: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::names) enum Role {
    Program,
    /// The shared library that this code is part of.
    Recorder,
    /// The C library, which stays loaded as long as this code does.
    Libc,
    /// Any other library, which may be unloaded.
    Library,
}

struct Search {
    address: usize,
    /// The loader lists the program first.
    is_first: bool,
    found: Option<Module>,
}

impl Module {
    pub(in crate::names) fn containing(address: usize) -> Option<Self> {
        let mut search = Search { address, is_first: true, found: None };
        // A child of `fork` may find the loader's lock taken for good.
        let _pass = crate::fork::gate::Pass::new();
        // SAFETY: `visit` gets the `Search` that it expects, and is not called after this returns.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.found
    }

    /// What an address of the process is in the module's file.
    pub(in crate::names) fn offset_of(&self, address: usize) -> u64 {
        address.wrapping_sub(self.bias) as u64
    }
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
    // SAFETY: The loader passes a valid description, and the pointer from `Module::containing`.
    let (info, search) = unsafe { (&*info, &mut *search.cast::<Search>()) };
    let is_first = std::mem::take(&mut search.is_first);
    if info.dlpi_phdr.is_null() {
        return 0;
    }
    // SAFETY: These are the module's program headers. It cannot be unloaded during this call.
    let segments: &[Segment] =
        unsafe { slice::from_raw_parts(info.dlpi_phdr.cast(), info.dlpi_phnum.into()) };
    let image = Image { bias: info.dlpi_addr as usize, segments };
    if !image.holds(search.address, 1) {
        return 0;
    }
    let role = if is_first {
        Role::Program
    } else if image.holds(visit as *const () as usize, 1) {
        Role::Recorder
    } else if image.holds(libc::dl_iterate_phdr as *const () as usize, 1) {
        Role::Libc
    } else {
        Role::Library
    };
    // SAFETY: A name that is not null is a C string.
    let name = (!info.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(info.dlpi_name) });
    search.found = Some(Module {
        path: OsStr::from_bytes(name.unwrap_or_default().to_bytes()).into(),
        bias: image.bias,
        identity: Identity {
            build_id: image.build_id().map(<[u8]>::to_vec),
            program_headers: object::bytes_of_slice(segments).to_vec(),
        },
        role,
        unloads: if role == Role::Library { info.dlpi_subs } else { 0 },
    });
    1
}

/// A module's memory, while the loader keeps it from being unloaded.
struct Image<'loaded> {
    bias: usize,
    segments: &'loaded [Segment],
}

impl<'loaded> Image<'loaded> {
    fn start_and_size(&self, segment: &Segment) -> (usize, usize) {
        let start = self.bias.wrapping_add(segment.p_vaddr(NativeEndian) as usize);
        (start, segment.p_memsz(NativeEndian) as usize)
    }

    fn holds(&self, address: usize, length: usize) -> bool {
        self.segments.iter().filter(|it| it.p_type(NativeEndian) == PT_LOAD).any(|segment| {
            let (start, size) = self.start_and_size(segment);
            address.wrapping_sub(start).saturating_add(length) <= size
        })
    }

    fn build_id(&self) -> Option<&'loaded [u8]> {
        self.segments.iter().filter(|it| it.p_type(NativeEndian) == PT_NOTE).find_map(|segment| {
            let (start, size) = self.start_and_size(segment);
            if !self.holds(start, size) {
                return None;
            }
            // SAFETY: The notes lie within a loaded segment, and nothing writes to them.
            let bytes = unsafe { slice::from_raw_parts(start as *const u8, size) };
            NoteIterator::<Elf>::new(NativeEndian, segment.p_align(NativeEndian), bytes)
                .ok()?
                .map_while(Result::ok)
                .find(|it| it.name() == ELF_NOTE_GNU && it.n_type(NativeEndian) == NT_GNU_BUILD_ID)
                .map(|note| note.desc())
        })
    }
}

/// Gives freed memory back to the system, which glibc does not do by itself for small blocks.
pub(super) fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: It has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
