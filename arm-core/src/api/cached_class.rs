//! The class behind one use of `transaction!`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::transaction::{Application, Class};

/// In place of an application's id: the one named after the calling crate.
const OF_CRATE: u32 = u32::MAX;

/// An application (upper half) and its class. Threads that race to fill it get the same class, so
/// it needs no `OnceLock`, which a forked child could inherit half done. Ids outlast a fork.
#[derive(Debug)]
#[doc(hidden)]
pub struct CachedClass(AtomicU64);

impl CachedClass {
    /// Holds class 0 of application 0, which is right for an application that was refused.
    pub const fn empty() -> Self {
        Self(AtomicU64::new(0))
    }

    /// The class `name` of `application`, or else of the crate that `module` is in.
    #[inline]
    pub fn get(
        &self,
        application: Option<Application>,
        module: &str,
        name: impl FnOnce() -> &'static str,
    ) -> Class {
        let key = application.map_or(OF_CRATE, |application| application.0.unwrap_or(0));
        // Acquire pairs with `fill`: whoever starts the class has its definition in view.
        let cached = self.0.load(Acquire);
        if (cached >> 32) as u32 == key {
            return Class(cached as u32);
        }
        self.fill(key, application, module, name())
    }

    #[cold]
    fn fill(&self, key: u32, application: Option<Application>, module: &str, name: &str) -> Class {
        let of_crate = || Application::new(module.split("::").next().unwrap_or(module));
        let class = application.unwrap_or_else(of_crate).class(name, "");
        // One that was refused, as for lack of memory, is asked for again.
        if class.0 != 0 {
            self.0.store(u64::from(key) << 32 | u64::from(class.0), Release);
        }
        class
    }
}
