//! `arm_ext.h`: one-line calls for new C code.
//!
//! # Safety
//! Each string is NULL or NUL-terminated.

use arm_core::raw::{self, Attribute, Parent};

use crate::arm2::{self, Data};
use crate::ffi::{Error, Str, found, guard_unit, wide_handle};

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_set_quantity(handle: i64, key: Str, value: i64) -> isize {
    guard_unit(|| {
        let key = key.get().ok_or(Error::BadArgument)?;
        found(raw::attach(wide_handle(handle), Attribute::Quantity(key, value)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_set_label(handle: i64, key: Str, value: Str) -> isize {
    guard_unit(|| {
        let (key, value) = key.get().zip(value.get()).ok_or(Error::BadArgument)?;
        found(raw::attach(wide_handle(handle), Attribute::Label(key, value)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn arm_start_child(class: i32, parent: i64) -> isize {
    arm2::start(class as u32, Parent::Open(wide_handle(parent)), Data::NONE)
}

#[unsafe(no_mangle)]
extern "C" fn arm_start_root(class: i32) -> isize {
    arm2::start(class as u32, Parent::Root, Data::NONE)
}

#[unsafe(no_mangle)]
extern "C" fn arm_flush() -> isize {
    guard_unit(|| arm_core::flush().then_some(()).ok_or(Error::NotWritten))
}
