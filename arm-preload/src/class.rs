//! Classes that are defined at their first use, so that a connection's log names only its own.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Start};

static APPLICATION: AtomicU32 = AtomicU32::new(0);

/// Opens the log and starts its writer, under the name of the server.
pub(crate) fn begin(application: &str) {
    APPLICATION.store(raw::init(application.as_bytes(), b"").unwrap_or(0), Relaxed);
}

pub(crate) struct LazyClass(AtomicU32);

impl LazyClass {
    pub(crate) const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Starts a transaction of the class called `name`.
    pub(crate) fn start(&self, name: impl FnOnce() -> String, start: &Start<'_>) -> Handle {
        if self.0.load(Relaxed) == 0 {
            self.define(name);
        }
        match self.0.load(Relaxed) {
            0 => raw::refuse(),
            class => raw::start_with(class, start),
        }
    }

    #[cold]
    #[inline(never)]
    fn define(&self, name: impl FnOnce() -> String) {
        let class = raw::class(APPLICATION.load(Relaxed), name().as_bytes(), b"");
        self.0.store(class.unwrap_or(0), Relaxed);
    }
}

/// Counts a connection whose bytes make no sense to us, and which is measured no further.
pub(crate) fn count_unreadable_stream(client: &str) {
    static CLASS: LazyClass = LazyClass::new();
    let attributes = &[Attribute::Label(b"client", client.as_bytes())];
    let start = Start { parent: Parent::Root, attributes, ..Start::default() };
    raw::stop(CLASS.start(|| "unreadable_stream".into(), &start), Status::Failed);
}
