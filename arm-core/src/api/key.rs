//! Keys that are named once, and the attributes that they make.

use super::raw;

/// The name of an attribute. It can be a constant.
///
/// ```no_run
/// use arm_core::{Application, Key, Status};
///
/// const CLIENT: Key = Key::new("client");
/// const BYTES: Key = Key::new("bytes");
///
/// let read = Application::new("file server").class("read", "");
/// let transaction = read.start_with(&[CLIENT.label("10.0.0.7")]);
/// transaction.stop_with(Status::Good, &[BYTES.quantity(4096)]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Key(&'static str);

impl Key {
    /// It takes no lock and allocates nothing.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    /// A text that reports group by and children inherit.
    #[inline(always)]
    pub fn label(self, value: &(impl AsRef<[u8]> + ?Sized)) -> Attribute<'_> {
        Attribute(raw::Attribute::Label(self.0.as_bytes(), value.as_ref()))
    }

    /// A number that reports add up.
    #[inline(always)]
    pub fn quantity(self, value: i64) -> Attribute<'static> {
        Attribute(raw::Attribute::Quantity(self.0.as_bytes(), value))
    }
}

/// A [`Key`] and its value, for a start or a stop.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Attribute<'a>(pub(super) raw::Attribute<'a>);

impl<'a> Attribute<'a> {
    #[inline(always)]
    pub(super) fn as_raw<'b>(all: &'b [Self]) -> &'b [raw::Attribute<'a>] {
        // SAFETY: `Self` is a transparent wrapper of that type.
        unsafe { std::slice::from_raw_parts(all.as_ptr().cast(), all.len()) }
    }
}
