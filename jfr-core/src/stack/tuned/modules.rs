//! Finds the program or library that an address is in, and tells whether it can go away.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::{mem, ptr, slice};

use libc::{Elf64_Ehdr, Elf64_Phdr};

use crate::stack::hash::mix;

const PAGE: usize = 4096;
const NT_GNU_BUILD_ID: usize = 3;

/// For how long what is learnt about a module's code stays true.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    /// The module is never unloaded.
    Permanent,
    /// While the module at the address has this fingerprint: a hash of its place and build id.
    While(u64),
    /// The module could be replaced by another without a sign.
    Unknown,
}

/// A loaded ELF file. One that is not permanent may be used only while it has a frame on the stack.
#[derive(Clone, Copy)]
pub(super) struct Module {
    bias: usize,
    headers: &'static [Elf64_Phdr],
}

impl Module {
    /// The bytes of `.eh_frame_hdr`.
    pub(super) fn eh_frame_hdr(&self) -> Option<&[u8]> {
        self.contents(self.segments(libc::PT_GNU_EH_FRAME).next()?)
    }

    /// The bytes from `address` to the end of its segment.
    pub(super) fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let readable = self.segments(libc::PT_LOAD).filter(|load| load.p_flags & libc::PF_R != 0);
        let end = readable.map(|load| self.range(load)).find(|range| range.contains(&address))?.end;
        // SAFETY: The loader has mapped this segment, and the module is still loaded. Callers read
        // only notes and unwind tables, which nothing writes.
        Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), end - address) })
    }

    fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|load| self.range(load).contains(&address))
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        self.headers.iter().filter(move |header| header.p_type == kind)
    }

    fn range(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        start..start.wrapping_add(segment.p_memsz as usize)
    }

    fn contents(&self, segment: &Elf64_Phdr) -> Option<&[u8]> {
        self.bytes_from(self.range(segment).start)?.get(..segment.p_memsz as usize)
    }

    fn fingerprint(&self) -> Option<u64> {
        let id = self.segments(libc::PT_NOTE).find_map(|notes| build_id(self.contents(notes)?))?;
        let (words, _) = id.as_chunks();
        let add = |hash, word: &[u8; 8]| mix(hash, u64::from_ne_bytes(*word));
        (!words.is_empty()).then(|| words.iter().fold(mix(0, self.bias as u64), add))
    }
}

fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    loop {
        let field = |at| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name_len, len, kind) = (field(0)?, field(4)?, field(8)?);
        let (name, rest) = notes[12..].split_at_checked(name_len.next_multiple_of(4))?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return rest.get(..len);
        }
        notes = rest.get(len.next_multiple_of(4)..)?;
    }
}

/// glibc's `struct dl_find_object`.
#[repr(C)]
struct FoundObject {
    flags: u64,
    map_start: *const Elf64_Ehdr,
    map_end: *const c_void,
    /// A `link_map`, whose first field is the bias.
    link_map: *const usize,
    eh_frame_and_reserved: [usize; 8],
}

type FindObject = unsafe extern "C" fn(*const c_void, *mut FoundObject) -> c_int;

pub(super) struct Modules {
    permanent: Vec<Module>,
    /// Since glibc 2.35. Unlike `dl_iterate_phdr`, it takes no lock.
    find_object: Option<FindObject>,
}

impl Modules {
    pub(super) fn new() -> Self {
        // SAFETY: It takes no pointers.
        let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
        let (this_code, libc_code) = (Self::new as *const (), libc::getauxval as *const ());

        // Modules are listed in the order of loading, so all up to the loader came with the
        // program. This code's module, and the libc it needs, last for as long as this code does.
        let (mut permanent, mut earlier) = (Vec::new(), Vec::new());
        each_module(|module| {
            let is_needed = module.contains(this_code.addr()) || module.contains(libc_code.addr());
            if is_needed { &mut permanent } else { &mut earlier }.push(module);
            if loader != 0 && module.bias == loader {
                permanent.append(&mut earlier);
            }
            ControlFlow::Continue(())
        });

        // SAFETY: The name is a C string. If the symbol exists, it is a function of this type.
        let find_object = unsafe {
            let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr());
            mem::transmute::<*mut c_void, Option<FindObject>>(symbol)
        };
        Self { permanent, find_object }
    }

    /// The module around `address`.
    ///
    /// # Safety
    ///
    /// Any module around `address` must stay loaded during the call, and while the result is used.
    /// That holds for the address of a frame on this thread's stack.
    pub(super) unsafe fn find(&self, address: usize) -> Option<(Module, Tenure)> {
        if let Some(module) = self.permanent.iter().find(|module| module.contains(address)) {
            return Some((*module, Tenure::Permanent));
        }
        // SAFETY: The caller's promise.
        let module = unsafe { self.ask_loader(address) }?;
        if cfg!(target_env = "musl") {
            // Its `dlclose` does nothing.
            return Some((module, Tenure::Permanent));
        }
        Some((module, module.fingerprint().map_or(Tenure::Unknown, Tenure::While)))
    }

    /// Whether the module around the frame at `address` is still the one with this fingerprint.
    ///
    /// # Safety
    ///
    /// Any module around `address` must stay loaded during the call.
    #[inline(never)]
    pub(super) unsafe fn still_has(&self, address: usize, fingerprint: u64) -> bool {
        // SAFETY: The caller's promise.
        let module = unsafe { self.ask_loader(address) };
        module.and_then(|module| module.fingerprint()) == Some(fingerprint)
    }

    /// # Safety
    ///
    /// As for [`find`](Self::find).
    unsafe fn ask_loader(&self, address: usize) -> Option<Module> {
        if let Some(find_object) = self.find_object {
            // SAFETY: Zeroes are a valid `FoundObject`, and the call only fills it in.
            let found = unsafe {
                let mut found = mem::zeroed();
                (find_object(ptr::without_provenance(address), &mut found) == 0).then_some(found)?
            };
            // SAFETY: The caller promises that the module stays loaded.
            if let Some(module) = unsafe { module_of(&found) } {
                return Some(module);
            }
        }
        let mut found = None;
        each_module(|module| {
            found = module.contains(address).then_some(module);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }
}

/// Finds the program headers where linkers put them: on the first page, after the ELF header.
///
/// # Safety
///
/// `found` must describe a module that is loaded.
unsafe fn module_of(found: &FoundObject) -> Option<Module> {
    // SAFETY: A loaded module's first page and its link map are readable.
    let (elf, bias) = unsafe { (found.map_start.read_unaligned(), *found.link_map) };
    let (offset, count) = (elf.e_phoff as usize, usize::from(elf.e_phnum));
    let is_usual = found.map_start.addr().is_multiple_of(PAGE)
        && elf.e_ident.starts_with(b"\x7fELF")
        && offset == size_of::<Elf64_Ehdr>()
        && offset + count * size_of::<Elf64_Phdr>() <= PAGE;
    // SAFETY: The headers are aligned, and within that page.
    let headers = is_usual.then(|| unsafe {
        slice::from_raw_parts(found.map_start.byte_add(offset).cast::<Elf64_Phdr>(), count)
    })?;
    Some(Module { bias, headers })
}

/// Visits the loaded modules, under the loader's lock.
fn each_module<F: FnMut(Module) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn callback<F: FnMut(Module) -> ControlFlow<()>>(
        info: *mut libc::dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: The loader passes a valid `info`, and our own pointer to the closure.
        let (info, visit) = unsafe { (&*info, &mut *visit.cast::<F>()) };
        if info.dlpi_phdr.is_null() {
            return 0;
        }
        // SAFETY: The headers stay mapped for as long as their module is loaded.
        let headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        visit(Module { bias: info.dlpi_addr as usize, headers }).is_break().into()
    }
    let _pass = crate::base::fork::gate::Pass::new();
    // SAFETY: The callback gets the closure with its true type, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(callback::<F>), (&raw mut visit).cast()) };
}
