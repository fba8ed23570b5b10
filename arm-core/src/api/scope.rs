//! Finds parents for async code, where a thread's history says nothing about who called whom.
//!
//! A future enters its scope on whichever thread polls it, and a start made there names its parent
//! outright. A stop does not come here: whatever has stopped is passed over at the next start.
//!
//! While a thread has started a future or span that is still open, its outermost plain transactions
//! are roots, which keeps a suspended task from adopting them.

use std::cell::{Cell, RefCell};

use arm_log::Status;
use smallvec::SmallVec;

use super::raw::{self, Handle, LinkParts, Parent, Start};
use crate::caller::task;
use crate::shared::link::Link;

thread_local! {
    /// Whether a start has to consult `THREAD`. All that other threads pay is this test.
    static ACTIVE: Cell<bool> = const { Cell::new(false) };
    static CANCELLING: Cell<bool> = const { Cell::new(false) };
    static THREAD: RefCell<Thread> = const {
        RefCell::new(Thread { entered: Vec::new(), suspendable: Stack::new(), shield: None })
    };
}

/// A transaction that was open. Handles come round again, so its number tells whether it still is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Opened {
    handle: Handle,
    number: u64,
}

impl Opened {
    fn find(handle: Handle) -> Option<Self> {
        Some(Self { handle, number: task::number(handle)? })
    }

    fn is_open(self) -> bool {
        Self::find(self.handle) == Some(self)
    }
}

/// Transactions in the order of their starts. They may stop in any order, on any thread.
#[derive(Debug, Default)]
pub(crate) struct Stack(SmallVec<[Opened; 4]>);

impl Stack {
    const fn new() -> Self {
        Self(SmallVec::new_const())
    }

    fn push(&mut self, opened: Opened) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|opened| opened.is_open());
            // Without room for as many again, a nearly full stack would be swept at every push.
            self.0.reserve(self.0.len());
        }
        self.0.push(opened);
    }

    fn latest_open(&mut self) -> Option<Handle> {
        while !self.0.last()?.is_open() {
            self.0.pop();
        }
        self.0.last().map(|opened| opened.handle)
    }

    #[cfg(feature = "tracing")]
    pub(crate) fn append(&mut self, later: Self) {
        later.0.into_iter().for_each(|opened| self.push(opened));
    }
}

/// What a future or a span carries from thread to thread.
#[derive(Debug)]
pub(crate) struct Scope {
    /// The parent of a start that no guard encloses. `Open` is the scope's own transaction.
    pub(crate) parent: Parent,
    /// What the code inside has asked for, if anything.
    pub(crate) status: Option<Status>,
    /// The transactions started inside.
    pub(crate) guards: Stack,
}

impl Scope {
    pub(crate) fn under(parent: Parent) -> Self {
        Self { parent, status: None, guards: Stack::new() }
    }

    /// Moves it onto this thread until [`leave`]. If the thread is ending, it stays where it is.
    pub(crate) fn enter(&mut self, owner: Owner) {
        if let Parent::Open(own) = self.parent {
            task::enter(own, matches!(owner, Owner::Future(_)));
        }
        with_thread(|thread| {
            thread.entered.push((owner, std::mem::replace(self, Self::under(self.parent))));
            thread.shield = None;
            ACTIVE.set(true);
        });
    }
}

/// Whose scope it is. Spans may be left in any order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// By the address at which it is pinned.
    Future(usize),
    #[cfg(feature = "tracing")]
    Span(u64),
}

struct Thread {
    entered: Vec<(Owner, Scope)>,
    /// What this thread started for async code. In the log, these enclose all that it does next,
    /// so while one is open a start outside any scope has to say that it is a root.
    suspendable: Stack,
    /// The latest such root. Until async code runs again, inference is right inside it.
    shield: Option<Opened>,
}

impl Thread {
    fn parent_in_scope(&mut self) -> Option<Parent> {
        let (_, scope) = self.entered.last_mut()?;
        Some(scope.guards.latest_open().map_or(scope.parent, Parent::Open))
    }

    fn parent_outside(&mut self) -> Parent {
        if self.suspendable.latest_open().is_none() {
            ACTIVE.set(false);
            Parent::Inferred
        } else if self.shield.is_some_and(Opened::is_open) {
            Parent::Inferred
        } else {
            Parent::Root
        }
    }

    fn start_guard(&mut self, class: u32, mut start: Start<'_>) -> Handle {
        if matches!(start.parent, Parent::Inferred) {
            start.parent = self.parent_in_scope().unwrap_or_else(|| self.parent_outside());
        }
        let handle = raw::start_with(class, &start);
        if let Some(opened) = Opened::find(handle) {
            if let Some((_, scope)) = self.entered.last_mut() {
                scope.guards.push(opened);
                self.suspendable.push(opened);
                task::begin(handle);
                if let Parent::Open(own) = scope.parent {
                    task::follow(handle, own);
                }
            } else if !self.shield.is_some_and(Opened::is_open) {
                self.shield = Some(opened);
            }
        }
        handle
    }
}

/// `None` in a late thread-local destructor, and in a call made inside another.
fn with_thread<T>(call: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    THREAD.try_with(|thread| Some(call(&mut *thread.try_borrow_mut().ok()?))).ok()?
}

#[inline(always)]
pub(crate) fn is_active() -> bool {
    ACTIVE.get()
}

/// Starts a transaction that encloses the later ones of the current scope, until it stops.
#[inline(never)]
pub(crate) fn start_guard(class: u32, start: &Start<'_>) -> Handle {
    with_thread(|thread| thread.start_guard(class, *start))
        .unwrap_or_else(|| raw::start_with(class, start))
}

/// Says that the transaction now belongs to a future or a span, and encloses only what that runs.
pub(crate) fn hand_over(handle: Handle) {
    let Some(opened) = Opened::find(handle) else { return };
    task::begin(handle);
    with_thread(|thread| {
        for (_, scope) in &mut thread.entered {
            scope.guards.0.retain(|guard| *guard != opened);
        }
        thread.suspendable.push(opened);
        thread.shield = None;
        ACTIVE.set(true);
    });
}

/// Takes back the scope that `owner` last entered on this thread.
pub(crate) fn leave(owner: Owner) -> Option<Scope> {
    with_thread(|thread| {
        let at = thread.entered.iter().rposition(|(entered, _)| *entered == owner)?;
        let (_, scope) = thread.entered.remove(at);
        if let Parent::Open(own) = scope.parent {
            task::leave(own);
        }
        Some(scope)
    })?
}

/// The parent that a start would have, if this thread is in a scope.
pub(crate) fn parent() -> Option<Parent> {
    is_active().then(|| with_thread(Thread::parent_in_scope))??
}

/// Like [`parent`], by a name that outlasts its stop.
pub(crate) fn link() -> Option<Link> {
    parent().map(|parent| match parent {
        Parent::Open(handle) => raw::link(handle).unwrap_or(Link::NONE),
        Parent::Link(link) => link,
        Parent::Inferred | Parent::Root => Link::NONE,
    })
}

/// Calls `call` with the innermost scope that has a transaction of its own.
pub(crate) fn with_own(call: impl FnOnce(Handle, &mut Scope)) {
    with_thread(|thread| {
        let own = thread.entered.iter_mut().rev().find_map(|(_, scope)| match scope.parent {
            Parent::Open(handle) => Some((handle, scope)),
            _ => None,
        });
        own.map(|(handle, scope)| call(handle, scope))
    });
}

#[inline(always)]
pub(crate) fn is_cancelling() -> bool {
    CANCELLING.get()
}

/// While it lives, transactions that are dropped on this thread count as aborted.
pub(crate) struct Cancelling {
    before: bool,
}

impl Cancelling {
    pub(crate) fn begin() -> Self {
        Self { before: CANCELLING.replace(true) }
    }
}

impl Drop for Cancelling {
    fn drop(&mut self) {
        CANCELLING.set(self.before);
    }
}
