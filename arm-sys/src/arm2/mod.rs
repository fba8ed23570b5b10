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
use crate::ffi::{Error, Str, found, guard, guard_unit, status};
use crate::instance::Instance;
use crate::metric::SLOTS;

/// A data buffer. Many callers pass a junk pointer with a size that is too small for any format.
#[derive(Clone, Copy)]
pub(crate) struct Data(*mut u8, i32);

impl Data {
    pub(crate) const NONE: Self = Self(std::ptr::null_mut(), 0);

    #[inline(always)]
    fn len(self) -> usize {
        if self.1 < 4 || self.0.is_null() { 0 } else { buffers::MOST_BYTES.min(self.1 as usize) }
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

    /// Whether a call with this buffer has nothing to do with metrics or correlators.
    #[inline(always)]
    fn is_plain(self) -> bool {
        self.1 < 4 && !classes::any_have_metrics()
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
        let metrics = buffers::descriptions(Data(data, size).get());
        classes::define(application as u32, name, detail, metrics).ok_or(Error::BadId)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_start(class: i32, _flags: i32, data: *mut u8, size: i32) -> isize {
    match Data(data, size).is_plain() && raw::is_startable(class as u32) {
        true => guard(|| Ok(raw::start(class as u32).0)),
        false => start(class as u32, Parent::Inferred, Data(data, size)),
    }
}

#[inline(never)]
pub(crate) fn start(class: u32, parent: Parent, data: Data) -> isize {
    guard(|| {
        if !raw::is_startable(class) {
            return Err(Error::BadId);
        }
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
        let handle = raw::start_with(class, &start);
        if metrics.is_some() {
            Instance::begin(handle, class, 0, readings.counters());
        }
        if correlation.is_wanted {
            let link = raw::link(handle).unwrap_or(Link::NONE);
            data.give(Correlator::new(link, correlation.parent, correlation.trace));
        }
        Ok(handle.0)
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
    match classes::any_have_metrics() {
        false => guard_unit(|| found(raw::stop(Handle(handle as u32), status(code)))),
        true => stop_with_metrics(Handle(handle as u32), status(code), Data(data, size)),
    }
}

#[inline(never)]
fn stop_with_metrics(handle: Handle, status: Status, data: Data) -> isize {
    guard_unit(|| {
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
