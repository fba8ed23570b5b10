//! What every C function needs: its pointers made safe, and a wall that no panic crosses.

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arm_core::Status;
use arm_core::raw::{self, Handle, Short};

/// Why a call failed. The numbers are those in the headers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Error {
    BadId = -1,
    BadHandle = -2,
    BadArgument = -3,
    TooMany = -4,
    Internal = -5,
    BadCharset = -6,
    NotWritten = -7,
}

/// What the result `code` means.
pub(crate) fn explain(code: i32) -> &'static CStr {
    const MESSAGES: [(Error, &CStr); 7] = [
        (Error::BadId, c"the id was never registered, or its application has ended"),
        (Error::BadHandle, c"the handle is not that of something started and not yet stopped"),
        (Error::BadArgument, c"a required argument is NULL, or a value is out of range"),
        (
            Error::TooMany,
            c"too many definitions, keys, open blocks or thread bindings, or no memory",
        ),
        (Error::Internal, c"a fault in the ARM library"),
        (Error::BadCharset, c"the character set is not supported: use ASCII or UTF-8"),
        (Error::NotWritten, c"the log cannot be written, or its writer makes no progress"),
    ];
    match MESSAGES.iter().find(|message| message.0 as i32 == code) {
        Some(message) => message.1,
        None if code == 0 => c"no error",
        None => c"not an error code of this ARM library",
    }
}

/// The result of `call` for C. It is as wide as a `long`, which older headers declare it to be.
#[inline(always)]
pub(crate) fn guard(call: impl FnOnce() -> Result<u32, Error>) -> isize {
    match catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Error::Internal)) {
        Ok(value) => value as isize,
        Err(error) => error as isize,
    }
}

/// Like [`guard`], for a call whose success is 0.
#[inline(always)]
pub(crate) fn guard_unit(call: impl FnOnce() -> Result<(), Error>) -> isize {
    guard(|| call().map(|()| 0))
}

/// Runs a call that allocates, unless memory is too short for it to finish.
pub(crate) fn with_memory<T>(call: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    raw::with_memory(|| Some(call())).ok_or(Error::TooMany)?
}

/// A copy of a name or a label to keep. One byte past the limit shows the recorder that it is cut.
pub(crate) fn kept(text: &[u8]) -> Vec<u8> {
    text[..text.len().min(raw::STRING_BYTES + 1)].to_vec()
}

/// The result of a call on a handle that was, or was not, open.
#[inline(always)]
pub(crate) fn found(was_open: bool) -> Result<(), Error> {
    was_open.then_some(()).ok_or(Error::BadHandle)
}

/// A status that ARM does not define is recorded as unknown, so that the transaction still counts.
#[inline(always)]
pub(crate) fn status(code: i32) -> Status {
    Status::from_code((code as u32).into()).unwrap_or(Status::Unknown)
}

/// A 64-bit handle. No transaction has the handle 0, which stands for all that are out of range.
pub(crate) fn wide_handle(handle: i64) -> Handle {
    Handle(u32::try_from(handle).unwrap_or(0))
}

/// A pointer to one value that the caller lends for reading, or NULL. It need not be aligned.
///
/// Only C can make one, so the contract of the function that receives it holds for every use.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub(crate) fn get(self) -> Option<T> {
        self.elements(1).next()
    }

    /// The elements of an array. `count` must be the length that came with the pointer, or less.
    pub(crate) fn elements(self, count: i32) -> impl Iterator<Item = T> {
        let count = if self.0.is_null() { 0 } else { usize::try_from(count).unwrap_or(0) };
        // SAFETY: the caller of the C function lends that many values.
        (0..count).map(move |at| unsafe { self.0.wrapping_add(at).read_unaligned() })
    }

    /// # Safety
    /// It is NULL, or what it points to is the beginning of a `U`.
    pub(crate) unsafe fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// A string that the caller lends for the call, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Str(*const c_char);

impl Str {
    /// The result must not be kept after the C function returns.
    pub(crate) fn get<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the caller of the C function lends a NUL-terminated string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// At most the first `most` bytes, however long the string is.
    pub(crate) fn beginning<'a>(self, most: usize) -> Option<&'a [u8]> {
        (!self.0.is_null()).then_some(())?;
        // SAFETY: the string goes on this far, since no byte before was its NUL.
        let length = (0..most).take_while(|&at| unsafe { *self.0.add(at) } != 0).count();
        // SAFETY: those bytes were just read.
        unsafe { self.bytes(length) }
    }

    /// # Safety
    /// The caller of the C function lends that many bytes.
    #[inline(always)]
    pub(crate) unsafe fn bytes<'a>(self, length: usize) -> Option<&'a [u8]> {
        // SAFETY: the caller's contract.
        (!self.0.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0.cast(), length) })
    }

    /// # Safety
    /// `address` is 0, or that of a string which the caller of the C function lends.
    pub(crate) unsafe fn from_address(address: usize) -> Self {
        Self(std::ptr::with_exposed_provenance(address))
    }

    /// The string, if it has 1 to `MOST` bytes.
    ///
    /// Looking at each byte in turn costs less than a call of `strlen`, and leaves the length a
    /// constant for what comes next.
    #[inline(always)]
    pub(crate) fn short<const MOST: usize>(self) -> Option<Short> {
        macro_rules! try_lengths {
            ($($length:literal)*) => {$(
                // SAFETY: the string goes on this far, since no byte before was its NUL.
                if const { MOST >= $length } && unsafe { *self.0.add($length) } == 0 {
                    // SAFETY: as above.
                    return Short::new(unsafe { self.bytes($length) }?);
                }
            )*};
        }
        if !self.0.is_null() {
            // SAFETY: the string has at least its NUL.
            if unsafe { *self.0 } == 0 {
                return None;
            }
            try_lengths!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
        }
        None
    }
}

/// A place for a result that the caller lends, or NULL. It need not be aligned.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub(crate) fn is_wanted(self) -> bool {
        !self.0.is_null()
    }

    /// Fails where there is no place, for a call that is useless without one.
    pub(crate) fn set(self, value: T) -> Result<(), Error> {
        self.set_all(&[value])
    }

    /// Fills the beginning of an array, which the C API promises to be long enough.
    pub(crate) fn set_all(self, values: &[T]) -> Result<(), Error> {
        if !self.is_wanted() {
            return Err(Error::BadArgument);
        }
        let (from, to) = (values.as_ptr().cast::<u8>(), self.0.cast::<u8>());
        // SAFETY: the caller of the C function lends the place, and `values` is our own memory.
        unsafe { to.copy_from_nonoverlapping(from, size_of_val(values)) };
        Ok(())
    }
}
