//! A statistics module in a shared library: the handler table of `arm_module.h`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use arm_log::room::Room;

use crate::module::{Finished, Module, Value};
use crate::os::place::Root;
use crate::os::refusal::Cause;

const VERSION: u32 = 1;
const TABLE: &CStr = c"arm_module_handlers";

#[repr(C)]
struct CAttribute {
    key: *const c_char,
    label: *const c_char,
    label_length: usize,
    quantity: i64,
}

#[repr(C)]
struct CTransaction {
    application: *const c_char,
    name: *const c_char,
    start_unix_ns: u64,
    duration_ns: u64,
    status: i32,
    attribute_count: usize,
    attributes: *const CAttribute,
}

/// The library is never unloaded, and whoever named it vouches for its handlers.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Handlers {
    version: u32,
    open: Option<extern "C" fn() -> *mut c_void>,
    transaction: Option<extern "C" fn(*mut c_void, *const CTransaction)>,
    lost: Option<extern "C" fn(*mut c_void, u64)>,
    flush: Option<extern "C" fn(*mut c_void)>,
    close: Option<extern "C" fn(*mut c_void)>,
}

impl Handlers {
    /// Loads the library at `path`. The error names the cause.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        // A bare name is a file in the current folder, as for every other setting.
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        // The loader would follow any user's links.
        let found = Root::now().and_then(|root| root.visit(&path, None, |_| Ok(())));
        found.map_err(|error| Cause(&error).to_string())?;
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the path ends with NUL.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        // SAFETY: the handle is open, and the name ends with NUL.
        let table = (!library.is_null()).then(|| unsafe { libc::dlsym(library, TABLE.as_ptr()) });
        let table = table.filter(|table| !table.is_null()).ok_or_else(loader_error)?;
        // SAFETY: the table of every version begins with its number.
        match unsafe { table.cast::<u32>().read() } {
            // SAFETY: this version's table is a `Self`.
            VERSION => Ok(unsafe { table.cast::<Self>().read() }),
            other => Err(format!("its table has version {other}, and only {VERSION} is known")),
        }
    }

    /// Begins this process's use of the module.
    pub(crate) fn open(self) -> Opened {
        let state = self.open.map_or(ptr::null_mut(), |open| open());
        Opened { handlers: self, state, strings: Vec::new(), attributes: Vec::new() }
    }
}

fn loader_error() -> String {
    // SAFETY: it has no preconditions.
    let message = unsafe { libc::dlerror() };
    // SAFETY: it is a string until this thread's next call to the loader.
    let message = (!message.is_null()).then(|| unsafe { CStr::from_ptr(message) });
    message.unwrap_or(c"the loader gave no reason").to_string_lossy().into_owned()
}

pub(crate) struct Opened {
    handlers: Handlers,
    state: *mut c_void,
    /// One transaction's strings, each with a NUL after it.
    strings: Vec<u8>,
    attributes: Vec<CAttribute>,
}

impl Module for Opened {
    fn transaction(&mut self, finished: &Finished<'_>) {
        let Some(handler) = self.handlers.transaction else { return };
        let label = |value| if let Value::Label(label) = value { Some(label) } else { None };
        let texts = finished.attributes.iter().flat_map(|&(key, value)| [Some(key), label(value)]);
        self.strings.clear();
        for text in [finished.application, finished.name].into_iter().chain(texts.flatten()) {
            self.strings.room(text.len() + 1).extend_from_slice(text);
            self.strings.push(0);
        }
        let mut next = self.strings.as_ptr().cast::<c_char>();
        let mut copy_of = |text: &[u8]| {
            let copy = next;
            next = next.wrapping_add(text.len() + 1);
            copy
        };
        let (application, name) = (copy_of(finished.application), copy_of(finished.name));
        self.attributes.clear();
        self.attributes.room(finished.attributes.len()).extend(finished.attributes.iter().map(
            |&(key, value)| CAttribute {
                key: copy_of(key),
                label: label(value).map_or(ptr::null(), &mut copy_of),
                label_length: label(value).map_or(0, <[u8]>::len),
                quantity: if let Value::Quantity(quantity) = value { quantity } else { 0 },
            },
        ));
        let transaction = CTransaction {
            application,
            name,
            start_unix_ns: finished.start_unix_ns,
            duration_ns: finished.duration_ns,
            status: finished.status as i32,
            attribute_count: self.attributes.len(),
            attributes: self.attributes.as_ptr(),
        };
        handler(self.state, &transaction);
    }

    fn lost(&mut self, count: u64) {
        self.handlers.lost.inspect(|lost| lost(self.state, count));
    }

    fn flush(&mut self) {
        self.handlers.flush.inspect(|flush| flush(self.state));
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.handlers.close.inspect(|close| close(self.state));
    }
}
