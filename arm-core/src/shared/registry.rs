//! The applications and classes that the process has defined. A forked child keeps them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use arm_log::limits::{CLASSES, STRING_BYTES};
use arm_log::packed::Body;

use super::memory;
use super::trouble::{Trouble, warn_once};
use crate::os::thread::Undisturbed;

/// An `init` or `getid` record, in a list that only grows, so that readers need no lock.
pub(crate) struct Definition {
    id: u32,
    /// The application of a class; 0 in an application's own definition.
    application: u32,
    name: Vec<u8>,
    /// The detail of a class, or the user of an application.
    note: Vec<u8>,
    next: Next,
}

type Next = OnceLock<&'static Definition>;

static FIRST: Next = OnceLock::new();
static COUNT: AtomicU32 = AtomicU32::new(0);

// A class's states.
/// It is not defined, or its application has ended.
pub(crate) const UNSTARTABLE: u8 = 0;
pub(crate) const PLAIN: u8 = 1;
const VARIANT: u8 = 2;

static STATES: [AtomicU8; CLASSES as usize + 1] = [const { AtomicU8::new(UNSTARTABLE) }; _];

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    ids: BTreeMap::new(),
    applications: Vec::new(),
    classes: 0,
    last: &FIRST,
});

impl Definition {
    pub(crate) fn body(&self) -> Body<'_> {
        let (name, note) = (&self.name[..], &self.note[..]);
        match self.application {
            0 => Body::Init { application: self.id, name, user: note },
            application => Body::GetId { class: self.id, application, name, detail: note },
        }
    }
}

/// The definitions in the order made. Once it has run out, it goes on with any that are added.
#[derive(Clone)]
pub(crate) struct Definitions(&'static Next);

impl Definitions {
    pub(crate) fn all() -> Self {
        Self(&FIRST)
    }

    pub(crate) fn made() -> u32 {
        COUNT.load(Acquire)
    }
}

impl Iterator for Definitions {
    type Item = &'static Definition;

    fn next(&mut self) -> Option<Self::Item> {
        let definition = *self.0.get()?;
        self.0 = &definition.next;
        Some(definition)
    }
}

#[inline]
pub(crate) fn state(class: u32) -> u8 {
    STATES.get(class as usize).map_or(UNSTARTABLE, |state| state.load(Acquire))
}

#[derive(Default)]
struct Application {
    /// Calls to `arm_init` that no `arm_end` has matched yet.
    instances: u64,
    /// Each with its state while it is startable.
    classes: Vec<(u32, u8)>,
}

impl Application {
    fn set_startable(&self, startable: bool) {
        for &(class, state) in &self.classes {
            STATES[class as usize].store(if startable { state } else { UNSTARTABLE }, Relaxed);
        }
    }
}

/// The application (0 for an application itself), variant, name and note.
type Identity<'a> = (u32, u32, &'a [u8], &'a [u8]);

pub(crate) struct Registry {
    ids: BTreeMap<Identity<'static>, u32>,
    applications: Vec<Application>,
    classes: u32,
    last: &'static Next,
}

type Guard = MutexGuard<'static, Registry>;

/// The registry's lock. No signal handler runs on the thread that holds it, so none can fork or
/// exit while it is held.
pub(crate) struct Locked {
    pub(crate) registry: Guard,
    _undisturbed: Undisturbed,
}

pub(crate) fn lock() -> Locked {
    let _undisturbed = Undisturbed::new();
    // A fork handler from before we were loaded may define classes.
    release_after_fork();
    Locked { registry: guard(), _undisturbed }
}

fn guard() -> Guard {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local!(static HELD_FOR_FORK: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) });

/// Takes the lock, so that a child inherits a whole registry. The thread must be undisturbed.
pub(crate) fn hold_for_fork() {
    HELD_FOR_FORK.set(Some(ManuallyDrop::new(guard())));
}

pub(crate) fn release_after_fork() {
    drop(HELD_FOR_FORK.take().map(ManuallyDrop::into_inner));
}

impl Registry {
    /// The same name and user give the same id.
    pub(crate) fn add_application(&mut self, name: &[u8], user: &[u8]) -> Option<u32> {
        self.applications.try_reserve(1).ok().or_else(memory::refuse)?;
        let unused = self.applications.len() as u32 + 1;
        let id = self.define(unused, 0, 0, name, user)?;
        if id == unused {
            self.applications.push(Application::default());
        }
        let application = self.applications.get_mut(id as usize - 1)?;
        application.instances += 1;
        application.set_startable(true);
        Some(id)
    }

    /// The same application, variant, name and detail give the same id.
    pub(crate) fn add_class(
        &mut self,
        application: u32,
        variant: u32,
        name: &[u8],
        detail: &[u8],
    ) -> Option<u32> {
        self.live(application)?.classes.try_reserve(1).ok().or_else(memory::refuse)?;
        let id = self.define(self.classes + 1, application, variant, name, detail)?;
        if id > self.classes {
            self.classes = id;
            let state = if variant == 0 { PLAIN } else { VARIANT };
            self.live(application)?.classes.push((id, state));
            // Release pairs with `state`: whoever starts it has its definition in view.
            STATES[id as usize].store(state, Release);
        }
        Some(id)
    }

    /// Ends one instance of `application`, and says whether that was the last.
    pub(crate) fn end_application(&mut self, application: u32) -> Option<bool> {
        let application = self.live(application)?;
        application.instances -= 1;
        application.set_startable(application.instances > 0);
        Some(application.instances == 0)
    }

    pub(crate) fn is_live(&mut self, application: u32) -> bool {
        self.live(application).is_some()
    }

    fn live(&mut self, application: u32) -> Option<&mut Application> {
        let application = self.applications.get_mut((application as usize).checked_sub(1)?)?;
        (application.instances > 0).then_some(application)
    }

    /// The id that the definition already has, or else `unused`.
    fn define(
        &mut self,
        unused: u32,
        application: u32,
        variant: u32,
        name: &[u8],
        note: &[u8],
    ) -> Option<u32> {
        let (name, note) = (within_limit(name), within_limit(note));
        let ids: &BTreeMap<Identity<'_>, u32> = &self.ids;
        if let Some(&id) = ids.get(&(application, variant, name, note)) {
            return Some(id);
        }
        if unused > CLASSES {
            let complaint = format_args!("refusing more than {CLASSES} classes or applications");
            warn_once(Trouble::Definitions, complaint);
            return None;
        }
        let (name, note) = (name.to_vec(), note.to_vec());
        let definition = Definition { id: unused, application, name, note, next: Next::new() };
        let definition: &'static Definition = Box::leak(Box::new(definition));
        self.ids.insert((application, variant, &definition.name, &definition.note), unused);
        self.last.get_or_init(|| definition);
        self.last = &definition.next;
        COUNT.fetch_add(1, Release);
        Some(unused)
    }
}

fn within_limit(bytes: &[u8]) -> &[u8] {
    if bytes.len() > STRING_BYTES {
        warn_once(Trouble::Name, format_args!("cutting a name to {STRING_BYTES} bytes"));
    }
    &bytes[..bytes.len().min(STRING_BYTES)]
}
