//! The six functions of ARM 2.0.
//!
//! # Safety
//! Each string is NULL or NUL-terminated. With a `data_size` of 4 or more, `data` is NULL or
//! points to that many bytes.

mod buffers;
mod classes;

use arm_core::raw::{self, Attribute, Handle, LinkParts, Parent};
use arm_core::{Link, Status};
use arrayvec::ArrayVec;

use crate::correlator::Correlator;
use crate::ffi::{Error, Str, found, guard, guard_unit, status, with_memory};
use crate::instance::Instance;
use crate::metric::SLOTS;

/// The size of a buffer that holds only its format.
const SMALLEST_FORMAT: i32 = 4;

/// A data buffer. Many callers pass a junk pointer with a size that is too small for any format.
#[derive(Clone, Copy)]
pub(crate) struct Data(*mut u8, i32);

impl Data {
    pub(crate) const NONE: Self = Self(std::ptr::null_mut(), 0);

    #[inline(always)]
    fn len(self) -> usize {
        if self.1 < SMALLEST_FORMAT || self.0.is_null() {
            0
        } else {
            buffers::MOST_BYTES.min(self.1 as usize)
        }
    }

    fn get<'a>(self) -> &'a [u8] {
        if self.len() == 0 {
            return &[];
        }
        // SAFETY: the module's contract.
        unsafe { std::slice::from_raw_parts(self.0, self.len()) }
    }

    /// Only for a buffer that asks for a correlator: any other may be read-only.
    fn give(self, correlator: Correlator) {
        // SAFETY: the module's contract, and nothing else refers to the buffer by now.
        buffers::give_correlator(
            unsafe { std::slice::from_raw_parts_mut(self.0, self.len()) },
            correlator,
        );
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_init(
    name: Str,
    user: Str,
    _flags: i32,
    _data: *mut u8,
    _size: i32,
) -> isize {
    guard(|| {
        let name = name.get().ok_or(Error::BadArgument)?;
        raw::init(name, user.get().unwrap_or_default()).ok_or(Error::TooMany)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_getid(
    application: i32,
    name: Str,
    detail: Str,
    _flags: i32,
    data: *mut u8,
    size: i32,
) -> isize {
    guard(|| {
        let (name, detail) =
            (name.get().ok_or(Error::BadArgument)?, detail.get().unwrap_or_default());
        with_memory(|| {
            let metrics = buffers::descriptions(Data(data, size).get());
            let is_refused =
                || application == Error::TooMany as i32 || raw::is_live(application as u32);
            classes::define(application as u32, name, detail, metrics)
                .ok_or_else(|| if is_refused() { Error::TooMany } else { Error::BadId })
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_start(class: i32, _flags: i32, data: *mut u8, size: i32) -> isize {
    let class = class as u32;
    if size >= SMALLEST_FORMAT || !raw::is_plain(class) {
        return start_with_data(class, data, size);
    }
    raw::start_quickly(class).map_or_else(|| start_slowly(class), |handle| handle.0 as isize)
}

// The quick paths cannot panic, and all else is in functions that guard themselves. Those are
// `extern "C"`, which cannot unwind, so `arm_start` and `arm_stop` jump to them and need no frame.

#[inline(never)]
extern "C" fn start_with_data(class: u32, data: *mut u8, size: i32) -> isize {
    start(class, Parent::Inferred, Data(data, size))
}

#[cold]
#[inline(never)]
extern "C" fn start_slowly(class: u32) -> isize {
    guard(|| Ok(raw::start_with(class, &raw::Start::default()).0))
}

#[inline(never)]
pub(crate) fn start(class: u32, parent: Parent, data: Data) -> isize {
    guard(|| {
        let metrics = classes::metrics(class);
        let readings = buffers::readings(data.get(), metrics);
        let correlation = buffers::correlation(data.get());
        let attributes: ArrayVec<_, SLOTS> = readings.attributes(None).collect();
        let start = raw::Start {
            parent: correlation.parent.map_or(parent, |parent| Parent::Link(parent.link)),
            linked: correlation.is_wanted,
            at_ns: None,
            attributes: &attributes,
        };
        let handle = start_in_class(class, &start, readings.counters())?;
        if correlation.is_wanted {
            let link = raw::link(handle).unwrap_or(Link::NONE);
            data.give(Correlator::new(link, correlation.parent, correlation.trace));
        }
        Ok(handle.0)
    })
}

/// Starts a transaction whose counters, if its class has any, stand at `counters`.
pub(crate) fn start_in_class(
    class: u32,
    start: &raw::Start<'_>,
    counters: [i64; SLOTS],
) -> Result<Handle, Error> {
    if !raw::is_startable(class) {
        if class as i32 == Error::TooMany as i32 {
            raw::refuse();
        }
        return Err(Error::BadId);
    }
    let handle = raw::start_with(class, start);
    Ok(match classes::metrics(class) {
        Some(_) => Instance::begin(handle, class, 0, counters),
        None => handle,
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_update(handle: i32, _flags: i32, data: *mut u8, size: i32) -> isize {
    guard_unit(|| {
        let (handle, data) = (Handle(handle as u32), Data(data, size).get());
        found(match buffers::note(data) {
            Some(note) => raw::update(handle, &[Attribute::Label(b"note", note)]),
            None => with_metrics(Instance::of(handle), data, |it| raw::update(handle, it)),
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_stop(
    handle: i32,
    code: i32,
    _flags: i32,
    data: *mut u8,
    size: i32,
) -> isize {
    let handle = handle as u32;
    if Instance::any() {
        std::hint::cold_path();
        return stop_with_metrics(handle, code, data, size);
    }
    let Some(status) = Status::from_code((code as u32).into()) else {
        return stop_slowly(handle, code);
    };
    match raw::stop_quickly(Handle(handle), status) {
        Some(()) => 0,
        None => stop_slowly(handle, code),
    }
}

#[cold]
#[inline(never)]
extern "C" fn stop_slowly(handle: u32, code: i32) -> isize {
    guard_unit(|| found(raw::stop_with(Handle(handle), status(code), None, &[])))
}

#[inline(never)]
extern "C" fn stop_with_metrics(handle: u32, code: i32, data: *mut u8, size: i32) -> isize {
    guard_unit(|| {
        let (handle, status, data) = (Handle(handle), status(code), Data(data, size));
        let instance = Instance::of(handle);
        found(with_metrics(instance, data.get(), |attributes| {
            instance.inspect(|instance| instance.end());
            raw::stop_with(handle, status, None, attributes)
        }))
    })
}

fn with_metrics(
    instance: Option<&Instance>,
    data: &[u8],
    record: impl FnOnce(&[Attribute<'_>]) -> bool,
) -> bool {
    let Some(instance) = instance.filter(|instance| !instance.is_arm4()) else {
        return record(&[]);
    };
    let readings = buffers::readings(data, classes::metrics(instance.definition()));
    let attributes = readings.attributes(Some(instance.counters_at_start()));
    record(&attributes.collect::<ArrayVec<_, SLOTS>>())
}

#[unsafe(no_mangle)]
extern "C" fn arm_end(application: i32, _flags: i32, _data: *mut u8, _size: i32) -> isize {
    guard_unit(|| raw::end(application as u32).then_some(()).ok_or(Error::BadId))
}
