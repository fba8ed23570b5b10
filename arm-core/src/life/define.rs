//! Applications and classes. Defining or ending one takes the registry's lock.

use super::{begin, launch};
use crate::caller::hold::Nested;
use crate::caller::push::push;
use crate::os;
use crate::os::thread::Undisturbed;
use crate::shared::buffer::event::{Draft, Kind};
use crate::shared::lane::Lane;
use crate::shared::memory::with_memory;
use crate::shared::registry::{self, Definitions, Registry};
use crate::shared::run::Run;
use crate::shared::settings::Settings;
use crate::shared::store::Claim;

/// Defines an application, and begins recording if that is still to do. User `*` is the login name.
pub fn init(name: &[u8], user: &[u8]) -> Option<u32> {
    let _undisturbed = Undisturbed::new();
    let login = with_memory(|| {
        begin::begin(Settings::from_env);
        Some((user == b"*").then(os::process::user_name))
    })?;
    define(|registry| registry.add_application(name, login.as_deref().unwrap_or(user)))
}

/// Defines a class. `None` if the application is unknown or has ended, or there are too many.
pub fn class(application: u32, name: &[u8], detail: &[u8]) -> Option<u32> {
    class_variant(application, 0, name, detail)
}

/// Like [`class`], for transactions that stay open by design, and so are no hang.
///
/// The watcher passes over those that [`start_with`](crate::caller::start::start_with) starts.
pub fn lasting_class(application: u32, name: &[u8], detail: &[u8]) -> Option<u32> {
    class_variant(application, registry::LASTING_VARIANT, name, detail)
}

/// Like [`class`], but each `variant` gets an id of its own. Reports show them as one class.
pub fn class_variant(application: u32, variant: u32, name: &[u8], detail: &[u8]) -> Option<u32> {
    begin::has_begun()
        .then(|| define(|registry| registry.add_class(application, variant, name, detail)))?
}

/// Runs `call` while no thread can fork, so that a child never inherits a lock that `call` takes.
/// It must not define anything.
pub fn between_forks<T>(call: impl FnOnce() -> T) -> T {
    let _locked = registry::lock();
    call()
}

fn define(add: impl FnOnce(&mut Registry) -> Option<u32>) -> Option<u32> {
    let _undisturbed = Undisturbed::new();
    with_memory(|| {
        let mut locked = registry::lock();
        let before = Definitions::made();
        let id = add(&mut locked.registry)?;
        let made = Definitions::made();
        drop(locked);
        if let Some(run) = Run::current().filter(|_| made != before) {
            announce(run, made, Claim::Update);
        }
        Some(id)
    })
}

/// Has the first `made` definitions written.
pub(super) fn announce(run: &'static Run, made: u32, claim: Claim) {
    // A start must not do this: it may be in a signal handler.
    launch::ensure_writer(run);
    // Without this the writer still defines a class before its use.
    note(run, Kind::Define, made, claim);
    if let Some(spool) = run.spool().filter(|_| run.is_this_process()) {
        spool.copy_definitions();
    }
}

/// Whether `application` is defined and has not ended.
pub fn is_live(application: u32) -> bool {
    begin::has_begun() && registry::lock().registry.is_live(application)
}

/// Ends an application. Its open transactions can still be stopped. False if it is not live.
pub fn end(application: u32) -> bool {
    let last = begin::has_begun().then(|| registry::lock().registry.end_application(application));
    if let (Some(Some(true)), Some(run)) = (last, Run::current()) {
        note(run, Kind::End, application, Claim::Essential);
    }
    last.flatten().is_some()
}

/// Records something that is not about a transaction.
fn note(run: &'static Run, kind: Kind, value: u32, claim: Claim) {
    Lane::with(run, Nested::Borrow, |lane| {
        push(run, lane, Draft::new(kind, value), 0, run.setup.counter.read_ordered(), claim)
    });
}

/// Whether `class` is defined and its application has not ended. A start requires this.
#[inline]
pub fn is_startable(class: u32) -> bool {
    registry::state(class) != registry::UNSTARTABLE
}

/// Whether `class` is startable, and is no [variant](class_variant).
#[inline]
pub fn is_plain(class: u32) -> bool {
    registry::state(class) == registry::PLAIN
}
