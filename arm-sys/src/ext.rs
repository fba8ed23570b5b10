//! `arm_ext.h`: one-line calls for new C code.
//!
//! # Safety
//! Each string is NULL or NUL-terminated, and `outgoing` is NULL or has room for a header.

use arm_core::raw::{self, Attribute, Handle, Parent, ShortKey, ShortRoom, TraceHeader};

use crate::arm2::{self, Data};
use crate::ffi::{Error, Out, Str, found, guard_unit, wide_handle};

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_set_quantity(handle: i64, key: Str, value: i64) -> isize {
    #[inline(never)]
    extern "C" fn in_general(handle: i64, key: Str, value: i64) -> isize {
        attach(handle, key.get().map(|key| Attribute::Quantity(key, value)))
    }
    attach_short(
        handle,
        #[inline(always)]
        |room| Some(ShortKey::put(room, key.short::<8>()?).quantity(value)),
    )
    .map_or_else(|| in_general(handle, key, value), |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_set_label(handle: i64, key: Str, value: Str) -> isize {
    #[inline(never)]
    extern "C" fn in_general(handle: i64, key: Str, value: Str) -> isize {
        attach(handle, key.get().zip(value.get()).map(|(key, value)| Attribute::Label(key, value)))
    }
    attach_short(
        handle,
        #[inline(always)]
        |room| Some(ShortKey::put(room, key.short::<8>()?).label(value.short::<16>()?)),
    )
    .map_or_else(|| in_general(handle, key, value), |()| 0)
}

#[inline(always)]
fn attach_short(handle: i64, attribute: impl FnOnce(&ShortRoom) -> Option<usize>) -> Option<()> {
    raw::attach_short(Handle(handle.try_into().ok()?), attribute)
}

#[inline(always)]
fn attach(handle: i64, attribute: Option<Attribute<'_>>) -> isize {
    guard_unit(|| found(raw::attach(wide_handle(handle), attribute.ok_or(Error::BadArgument)?)))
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
unsafe extern "C" fn arm_traceparent(handle: i64, incoming: Str, outgoing: Out<u8>) -> isize {
    guard_unit(|| {
        let mut header = incoming.beginning(TraceHeader::READ_BYTES).and_then(TraceHeader::parse);
        let was_open = raw::join_trace(wide_handle(handle), &mut header);
        let mut string = [0; TraceHeader::BYTES + 1];
        if let Some(header) = header {
            string[..TraceHeader::BYTES].copy_from_slice(&header.text());
        }
        // NULL means that no header is wanted.
        _ = outgoing.set_all(&string);
        found(was_open)
    })
}

#[unsafe(no_mangle)]
extern "C" fn arm_flush() -> isize {
    guard_unit(|| arm_core::flush().then_some(()).ok_or(Error::NotWritten))
}
