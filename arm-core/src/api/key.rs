//! Keys that are named once, and the attributes that they make.

use super::raw;

/// The name of an attribute. As a constant it is laid out for the log when the program is compiled.
///
/// ```no_run
/// use arm_core::{Application, Key, Status};
///
/// const CLIENT: Key = Key::new("client");
/// const BYTES: Key = Key::new("bytes");
///
/// let read = Application::new("file server").class("read", "");
/// let transaction = read.start_with([CLIENT.label("10.0.0.7")]);
/// transaction.stop_with(Status::Good, [BYTES.quantity(4096)]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
pub struct Attribute<'a>(pub(super) raw::Attribute<'a>);
