//! Asks the operating system which binary holds an address.

#![allow(unsafe_code)]

#[derive(Debug, Default)]
pub(super) struct ModuleInfo {
    /// The name of its file.
    pub(super) name: String,
    /// The address at which it begins.
    pub(super) base: usize,
}

impl ModuleInfo {
    pub(super) fn containing(address: usize) -> Option<Self> {
        let (path, base) = path_and_base(address)?;
        let name = std::path::Path::new(&path).file_name()?.to_string_lossy().into_owned();
        Some(Self { name, base })
    }
}

#[cfg(unix)]
fn path_and_base(address: usize) -> Option<(String, usize)> {
    // SAFETY: `Dl_info` is all pointers, which may be null. `dladdr` only compares the address,
    // and the name that it gives is a C string, which is copied at once.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address as *const _, &raw mut info) == 0 || info.dli_fname.is_null() {
            return None;
        }
        let path = std::ffi::CStr::from_ptr(info.dli_fname).to_string_lossy().into_owned();
        Some((path, info.dli_fbase as usize))
    }
}

#[cfg(windows)]
fn path_and_base(address: usize) -> Option<(String, usize)> {
    const UNCHANGED_REFCOUNT: u32 = 2;
    const FROM_ADDRESS: u32 = 4;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: usize, module: *mut usize) -> i32;
        fn GetModuleFileNameW(module: usize, path: *mut u16, capacity: u32) -> u32;
    }

    // A module's handle is the address at which it begins.
    let mut base = 0;
    let mut path = [0; 1024];
    // SAFETY: The address is only compared, and both results go to places of the stated size.
    let length = unsafe {
        if GetModuleHandleExW(FROM_ADDRESS | UNCHANGED_REFCOUNT, address, &raw mut base) == 0 {
            return None;
        }
        GetModuleFileNameW(base, path.as_mut_ptr(), path.len() as u32)
    };
    Some((String::from_utf16_lossy(path.get(..length as usize)?), base))
}

#[cfg(not(any(unix, windows)))]
fn path_and_base(_address: usize) -> Option<(String, usize)> {
    None
}
