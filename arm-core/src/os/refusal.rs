//! Errors that are made and shown with no allocation, which `io::Error` allows only for a number.

use std::ffi::CStr;
use std::{fmt, io};

/// Our own causes, numbered far above the system's.
#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    RootChanged = 1 << 20,
    ForeignLink,
    HardLink,
    StreamReplaced,
    Linked,
    NoSpace,
}

const MESSAGES: [&str; 6] = [
    "the root folder has changed",
    "it leads through another user's symbolic link",
    "it is a hard link, in a folder that others can change",
    "the program has closed or replaced that descriptor",
    "it is a symbolic link",
    "no space, or at its size limit",
];

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::from_raw_os_error(refusal as i32)
    }
}

/// Shows an error that may be a [`Refusal`].
pub(crate) struct Cause<'a>(pub(crate) &'a io::Error);

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(code) = self.0.raw_os_error() else { return self.0.fmt(f) };
        if let Some(message) = MESSAGES.get((code - Refusal::RootChanged as i32) as usize) {
            return f.write_str(message);
        }
        let mut text = [0u8; 128];
        // SAFETY: the buffer is longer than the length given.
        unsafe { libc::strerror_r(code, text.as_mut_ptr().cast(), text.len() - 1) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
        write!(f, "{} (os error {code})", text.to_str().unwrap_or_default())
    }
}

/// The same error, for code that knows nothing of refusals.
pub(crate) fn explained(error: io::Error) -> io::Error {
    match error.raw_os_error() >= Some(Refusal::RootChanged as i32) {
        true => io::Error::other(Cause(&error).to_string()),
        false => error,
    }
}
