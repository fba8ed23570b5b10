//! Classes that are defined at their first use, so that a connection's log names only its own.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Start};

static APPLICATION: AtomicU32 = AtomicU32::new(0);

/// Opens the log and starts its writer, under the name of the server.
pub(crate) fn begin(application: &str) {
    APPLICATION.store(raw::init(application.as_bytes(), b"").unwrap_or(0), Relaxed);
}

pub(crate) struct LazyClass {
    id: AtomicU32,
    is_lasting: bool,
}

impl LazyClass {
    pub(crate) const fn new() -> Self {
        Self { id: AtomicU32::new(0), is_lasting: false }
    }

    /// One whose transactions stay open by design.
    pub(crate) const fn lasting() -> Self {
        Self { id: AtomicU32::new(0), is_lasting: true }
    }

    /// Starts a transaction of the class called `name`.
    pub(crate) fn start(&self, name: impl FnOnce() -> String, start: &Start<'_>) -> Handle {
        if self.id.load(Relaxed) == 0 {
            self.define(name);
        }
        match self.id.load(Relaxed) {
            0 => raw::refuse(),
            class => raw::start_with(class, start),
        }
    }

    #[cold]
    #[inline(never)]
    fn define(&self, name: impl FnOnce() -> String) {
        let define = if self.is_lasting { raw::lasting_class } else { raw::class };
        let class = define(APPLICATION.load(Relaxed), name().as_bytes(), b"");
        self.id.store(class.unwrap_or(0), Relaxed);
    }
}

/// One whose name is fixed.
pub(crate) struct NamedClass(LazyClass, &'static str);

impl NamedClass {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self(LazyClass::new(), name)
    }

    /// Starts a transaction now, or at an earlier time.
    #[inline]
    pub(crate) fn start(
        &self,
        parent: Parent,
        at_ns: Option<u64>,
        attributes: &[Attribute<'_>],
    ) -> Handle {
        self.0.start(|| self.1.into(), &Start { parent, linked: false, at_ns, attributes })
    }

    /// Records one that is over.
    pub(crate) fn record(&self, parent: Parent, time_ns: Range<u64>, attributes: &[Attribute<'_>]) {
        let handle = self.start(parent, Some(time_ns.start), attributes);
        raw::stop_with(handle, Status::Good, Some(time_ns.end), &[]);
    }
}

/// Counts a connection whose bytes make no sense to us, and which is measured no further.
pub(crate) fn count_unreadable_stream(client: &str) {
    static CLASS: NamedClass = NamedClass::new("unreadable_stream");
    let attributes = &[Attribute::Label(b"client", client.as_bytes())];
    raw::stop(CLASS.start(Parent::Root, None, attributes), Status::Failed);
}
