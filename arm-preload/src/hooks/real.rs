//! Finds the function that a hook stands in front of.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Real {
    /// With a NUL at its end.
    name: &'static str,
    address: AtomicUsize,
}

impl Real {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    #[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
    pub(super) fn is_named(&self, name: &CStr) -> bool {
        self.name.as_bytes() == name.to_bytes_with_nul()
    }

    #[inline]
    pub(super) fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => self.search(),
            address => address,
        }
    }

    /// Looks among the libraries that the whole program sees. 0 if it is not there.
    pub(super) fn find(&self) -> usize {
        let address = self.look_in(libc::RTLD_NEXT);
        self.address.store(address, Relaxed);
        address
    }

    fn look_in(&self, library: *mut c_void) -> usize {
        // SAFETY: the name ends with NUL, and the handle is one that `dlsym` takes.
        unsafe { libc::dlsym(library, self.name.as_ptr().cast()) }.expose_provenance()
    }

    /// A plug-in's libraries are out of the program's sight, yet their calls come to our hooks.
    #[cold]
    fn search(&self) -> usize {
        // This comes first, and allocates nothing: the caller may be an allocator that is starting.
        if let Some(address @ 1..) = super::aside(|| self.find()) {
            return address;
        }
        let search = || {
            let ours = self.look_in(libc::RTLD_DEFAULT);
            let mut in_plug_ins = loaded_libraries().into_iter().map(|path| {
                // SAFETY: the path ends with NUL. The library stays open, as we keep its address.
                let library =
                    unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
                if library.is_null() { 0 } else { self.look_in(library) }
            });
            in_plug_ins.find(|&found| found != 0 && found != ours)
        };
        let address = super::aside(search).flatten().unwrap_or(unsupported as *const () as usize);
        self.address.store(address, Relaxed);
        address
    }
}

/// For a program that asks whether a function exists, and finds only our hook.
extern "C" fn unsupported() -> isize {
    // SAFETY: the location is valid for as long as the thread lives.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

fn loaded_libraries() -> Vec<CString> {
    unsafe extern "C" fn add(
        library: *mut libc::dl_phdr_info,
        _: usize,
        paths: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader gives a valid entry with a name, and `paths` is the list below.
        unsafe {
            (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*library).dlpi_name).into())
        };
        0
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: `add` is called only during this call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    paths
}
