//! `arm_ext.h`: keys that are registered once, and starts and stops that carry attributes.
//!
//! # Safety
//! Each string is NULL or NUL-terminated, `attributes` is NULL or points to `count` of them, and a
//! label with a length is that long.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Pen, Short, ShortKey, ShortRoom, Start};
use arrayvec::ArrayVec;
use once_cell::race::OnceBox;

use crate::arm2;
use crate::ffi::{
    Error, In, Str, found, guard, guard_unit, kept, status, wide_handle, with_memory,
};
use crate::instance::Instance;

/// As many as a report tells apart.
const MOST_KEYS: usize = 10_000;

/// The most attributes that go in one record where the quick path does not apply.
const AT_ONCE: usize = 32;

struct Key {
    name: Vec<u8>,
    short: Option<Short>,
}

static KEYS: [OnceBox<Key>; MOST_KEYS + 1] = [const { OnceBox::new() }; _];
static IDS: Mutex<BTreeMap<&[u8], u32>> = Mutex::new(BTreeMap::new());

/// `arm_attribute_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct Keyed {
    key: i32,
    kind: i32,
    label: Str,
    /// The quantity, or the length of a label of bytes.
    number: i64,
}

impl Keyed {
    const LABEL: i32 = 1;
    const LABEL_BYTES: i32 = 2;
    const QUANTITY: i32 = 3;

    #[inline(always)]
    fn key(self) -> Option<&'static Key> {
        KEYS.get(self.key as u32 as usize)?.get()
    }

    #[inline(always)]
    fn label<'a>(self) -> Option<&'a [u8]> {
        match self.kind {
            Self::LABEL => self.label.get(),
            // SAFETY: the module's contract.
            Self::LABEL_BYTES => unsafe { self.label.bytes(self.number.try_into().ok()?) },
            _ => None,
        }
    }

    /// `None` for a key that was never registered, an unknown kind, a NULL label or a negative length.
    #[inline(always)]
    fn get<'a>(self) -> Option<Attribute<'a>> {
        let key = &self.key()?.name;
        Some(match self.kind {
            Self::QUANTITY => Attribute::Quantity(key, self.number),
            _ => Attribute::Label(key, self.label()?),
        })
    }

    /// One that cannot be recorded shows as a cut, so that the transaction still counts.
    fn get_or_cut<'a>(self) -> Attribute<'a> {
        self.get().unwrap_or(Attribute::Quantity(raw::CUT_KEY, 1))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_key(name: Str) -> isize {
    let register = |name: &[u8]| {
        let mut ids = IDS.lock().unwrap_or_else(PoisonError::into_inner);
        let id = ids.get(name).copied().unwrap_or(ids.len() as u32 + 1);
        let place = KEYS.get(id as usize).ok_or(Error::TooMany)?;
        let key =
            place.get_or_init(|| Box::new(Key { name: name.to_vec(), short: Short::new(name) }));
        ids.insert(&key.name, id);
        Ok(id)
    };
    guard(|| {
        let name = name.get().ok_or(Error::BadArgument)?;
        with_memory(|| raw::between_forks(|| register(&kept(name))))
    })
}

/// Stores the first, and gives its words. `None` unless its key and any label are short.
#[inline(always)]
fn put_short(attributes: In<Keyed>, room: &ShortRoom) -> Option<usize> {
    let key = ShortKey::put(room, attributes.get()?.key()?.short?);
    // Reading it again takes less than keeping it.
    match attributes.get()? {
        Keyed { kind: Keyed::QUANTITY, number, .. } => Some(key.quantity(number)),
        Keyed { kind: Keyed::LABEL, label, .. } => Some(key.label(label.short::<16>()?)),
        attribute => Some(key.label(Short::new(attribute.label()?)?)),
    }
}

#[inline(always)]
fn put_all(attributes: In<Keyed>, count: i32, pen: &mut Pen<'_>) -> Option<()> {
    for attribute in attributes.elements(count) {
        attribute.get()?.put(pen)?;
    }
    Some(())
}

#[inline(always)]
fn parent_of(handle: i64) -> Parent {
    match handle {
        0 => Parent::Inferred,
        ..0 => Parent::Root,
        _ => Parent::Open(wide_handle(handle)),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_start_with(
    class: i32,
    parent: i64,
    attributes: In<Keyed>,
    count: i32,
) -> isize {
    if parent == 0
        && count == 1
        && raw::is_plain(class as u32)
        && let Some(handle) = raw::start_short(
            class as u32,
            #[inline(always)]
            |room| put_short(attributes, room),
        )
    {
        return handle.0 as isize;
    }
    start_with_any_attributes(class, parent, attributes, count)
}

/// The second of three paths, each apart so that the one before saves no registers for it. It takes
/// any parent and attributes, if the ring has room. `extern "C"` lets the call be a jump.
#[inline(never)]
extern "C" fn start_with_any_attributes(
    class: i32,
    parent: i64,
    attributes: In<Keyed>,
    count: i32,
) -> isize {
    let start = Start { parent: parent_of(parent), ..Start::default() };
    if raw::is_plain(class as u32)
        && let Some(handle) =
            raw::start_with_quickly(class as u32, &start, |pen| put_all(attributes, count, pen))
    {
        return handle.0 as isize;
    }
    start_slowly(class, parent, attributes, count)
}

/// The path that takes every case, and reports errors.
#[inline(never)]
extern "C" fn start_slowly(class: i32, parent: i64, attributes: In<Keyed>, count: i32) -> isize {
    guard(|| {
        let mut rest = attributes.elements(count).map(Keyed::get_or_cut);
        let first: ArrayVec<_, AT_ONCE> = rest.by_ref().take(AT_ONCE).collect();
        let start = Start { parent: parent_of(parent), attributes: &first, ..Start::default() };
        let handle = arm2::start_in_class(class as u32, &start, Default::default())?;
        rest.for_each(|attribute| _ = raw::attach(handle, attribute));
        Ok(handle.0)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_stop_with(
    handle: i64,
    code: i32,
    attributes: In<Keyed>,
    count: i32,
) -> isize {
    if count == 1
        && !Instance::any()
        && let (Ok(handle), Some(status)) =
            (handle.try_into(), Status::from_code((code as u32).into()))
        && raw::stop_short(
            Handle(handle),
            status,
            #[inline(always)]
            |room| put_short(attributes, room),
        )
        .is_some()
    {
        return 0;
    }
    stop_with_any_attributes(handle, code, attributes, count)
}

/// A stop has the same three paths as a start.
#[inline(never)]
extern "C" fn stop_with_any_attributes(
    handle: i64,
    code: i32,
    attributes: In<Keyed>,
    count: i32,
) -> isize {
    let put = |pen: &mut Pen<'_>| put_all(attributes, count, pen);
    if !Instance::any() && raw::stop_with_quickly(wide_handle(handle), status(code), put).is_some()
    {
        return 0;
    }
    stop_slowly(handle, code, attributes, count)
}

#[inline(never)]
extern "C" fn stop_slowly(handle: i64, code: i32, attributes: In<Keyed>, count: i32) -> isize {
    guard_unit(|| {
        let (handle, mut all) =
            (wide_handle(handle), attributes.elements(count).map(Keyed::get_or_cut));
        let early = usize::try_from(count).unwrap_or(0).saturating_sub(AT_ONCE);
        all.by_ref().take(early).for_each(|attribute| _ = raw::attach(handle, attribute));
        let last: ArrayVec<_, AT_ONCE> = all.collect();
        Instance::of(handle).inspect(|instance| instance.end());
        found(raw::stop_with(handle, status(code), None, &last))
    })
}
