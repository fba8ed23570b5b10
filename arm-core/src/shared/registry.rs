//! The applications, classes and blind spots that the process has defined. A forked child keeps them.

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

/// The most blind spots that are named, and the longest text of one.
const BLIND_SPOTS: usize = 32;
const BLIND_SPOT_BYTES: usize = 256;
const FURTHER_BLIND_SPOTS: &str = "more than is listed here";

/// The variant of a class that is open by design.
pub(crate) const LASTING_VARIANT: u32 = u32::MAX;

/// How a source's labels behave.
#[derive(Clone, Copy, Debug)]
pub struct LabelRules {
    /// The labels that thinning leaves out of its totals, such as a request's id.
    pub kept_only: &'static [&'static str],
    /// The labels whose values mean the same in any case.
    pub caseless: &'static [&'static str],
}

/// A record that every file repeats, in a list that only grows, so that readers need no lock.
pub(crate) struct Definition {
    pub(crate) body: Body<'static>,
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
pub(crate) const LASTING: u8 = 3;

static STATES: [AtomicU8; CLASSES as usize + 1] = [const { AtomicU8::new(UNSTARTABLE) }; _];

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    ids: BTreeMap::new(),
    applications: Vec::new(),
    classes: 0,
    blind_spots: Vec::new(),
    label_rules: LabelRules { kept_only: &[], caseless: &[] },
    last: &FIRST,
});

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
    blind_spots: Vec<&'static str>,
    pub(crate) label_rules: LabelRules,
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
            let state = match variant {
                0 => PLAIN,
                LASTING_VARIANT => LASTING,
                _ => VARIANT,
            };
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
        let (name, note): (&[u8], &[u8]) = (name.to_vec().leak(), note.to_vec().leak());
        self.ids.insert((application, variant, name, note), unused);
        let lasting = variant == LASTING_VARIANT;
        self.append(match application {
            0 => Body::Init { application: unused, name, user: note },
            _ => Body::GetId { class: unused, application, name, detail: note, lasting },
        });
        Some(unused)
    }

    /// False if it adds nothing to what has been said.
    pub(crate) fn add_blind_spot(&mut self, what: &str) -> bool {
        let what = &what[..what.floor_char_boundary(BLIND_SPOT_BYTES)];
        let what = match self.blind_spots.len() {
            _ if self.blind_spots.contains(&what) => return false,
            ..BLIND_SPOTS => what.to_owned().leak(),
            BLIND_SPOTS => FURTHER_BLIND_SPOTS,
            _ => return false,
        };
        self.blind_spots.push(what);
        self.append(Body::Blind { what: what.as_bytes() });
        true
    }

    fn append(&mut self, body: Body<'static>) {
        let definition: &Definition = Box::leak(Box::new(Definition { body, next: Next::new() }));
        self.last.get_or_init(|| definition);
        self.last = &definition.next;
        COUNT.fetch_add(1, Release);
    }
}

fn within_limit(bytes: &[u8]) -> &[u8] {
    if bytes.len() > STRING_BYTES {
        warn_once(Trouble::Name, format_args!("cutting a name to {STRING_BYTES} bytes"));
    }
    &bytes[..bytes.len().min(STRING_BYTES)]
}
