//! What a start, an update and a stop do on the thread that calls them.
//!
//! Any of it may run in a signal handler. It takes no lock, allocates nothing, keeps `errno`, and
//! reaches the writer only through the doorbell.

pub(crate) mod finished;
pub(crate) mod hold;
pub(crate) mod open;
pub(crate) mod push;
pub(crate) mod start;
pub(crate) mod stop;
#[cfg(feature = "async")]
pub(crate) mod task;
