//! The Rust side of `../contenders/drive.h`.

use std::ffi::{CString, c_char, c_int};
use std::hint::black_box;
use std::process::ExitCode;

/// The label and the quantity of a contender that has any. The compiler cannot know them, as it
/// cannot in a server.
pub fn attributes() -> (&'static str, i64) {
    black_box(("10.0.0.7", 4096))
}

#[repr(C)]
pub struct Contender {
    pub pairs: extern "C" fn(count: c_int),
    pub enter: Option<extern "C" fn()>,
    pub leave: Option<extern "C" fn()>,
    pub finish: extern "C" fn() -> u64,
}

unsafe extern "C" {
    fn drive(contender: &Contender, plan: *const c_char) -> c_int;
}

impl Contender {
    pub fn new(pairs: extern "C" fn(c_int), finish: extern "C" fn() -> u64) -> Self {
        Self { pairs, enter: None, leave: None, finish }
    }

    pub fn drive(&self, plan: &str) -> ExitCode {
        let plan = CString::new(plan).unwrap();
        // SAFETY: the struct has the header's layout, and both arguments outlive the call.
        ExitCode::from(unsafe { drive(self, plan.as_ptr()) } as u8)
    }
}
