//! SMB 1, 2 and 3, as far as their headers go.

pub(crate) mod internal;
pub(crate) mod message;
pub(crate) mod names;
pub(crate) mod status;
pub(crate) mod stream;
#[cfg(test)]
pub(crate) mod tests;
