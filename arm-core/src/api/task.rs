//! Transactions in async code, with any runtime. Needs the feature `async`.
//!
//! [`Class::measure`] makes a future a transaction. The functions here are for the code inside it.
//! They act on the innermost measured future or entered span, and do nothing if there is none.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use arm_log::Status;
use pin_project_lite::pin_project;

use super::raw::{self, Attribute, Handle, LinkParts, Parent, Start};
use super::scope::{self, Cancelling, Owner, Scope};
use super::trace::TraceParent;
use super::transaction::{Class, Transaction};
use crate::caller::task;
use crate::shared::link::Link;

/// See [`Transaction::label`].
pub fn label(key: &str, value: impl AsRef<[u8]>) {
    attach(Attribute::Label(key.as_bytes(), value.as_ref()));
}

/// See [`Transaction::quantity`].
pub fn quantity(key: &str, value: i64) {
    attach(Attribute::Quantity(key.as_bytes(), value));
}

fn attach(attribute: Attribute<'_>) {
    scope::with_own(|handle, _| _ = raw::attach(handle, attribute));
}

/// See [`Transaction::traceparent`]. Outside any measured future or span, it passes `incoming` on.
pub fn traceparent(incoming: impl AsRef<[u8]>) -> TraceParent {
    let mut own = Handle::UNRECORDED;
    scope::with_own(|handle, _| own = handle);
    TraceParent::of(own, incoming.as_ref())
}

/// Sets the status with which the transaction stops, unless it is cancelled or panics.
pub fn set_status(status: Status) {
    scope::with_own(|_, scope| scope.status = Some(status));
}

/// Names the parent that a start would have here, for work on a plain thread or in another
/// process. Outside any measured future or span, the link makes its children roots.
pub fn link() -> Link {
    scope::link().unwrap_or(Link::NONE)
}

/// Gives what `future` starts the parent that it would have here, wherever it is polled. The
/// future is not itself a transaction.
pub fn inherit<F: Future>(future: F) -> impl Future<Output = F::Output> {
    Measured::new(future, Stage::Unpolled { class: None, parent: scope::link() })
}

impl Class {
    /// Makes `future` a transaction, from its first poll to its completion. If it panics or is
    /// dropped in between, the transaction is aborted.
    ///
    /// Its parent is the measured future, span or guard inside one that makes this call. Failing
    /// that it is the one that first polls it, or none. It is never inferred.
    pub fn measure<F: Future>(self, future: F) -> Measured<F> {
        Measured::new(future, Stage::Unpolled { class: Some(self), parent: scope::link() })
    }
}

impl Transaction {
    /// Hands this transaction to `future`, as if [`Class::measure`] had started it. It is aborted
    /// also if the future is never polled.
    pub fn measure<F: Future>(self, future: F) -> Measured<F> {
        scope::hand_over(self.handle);
        Measured::new(future, Stage::running(self))
    }
}

#[derive(Debug)]
enum Stage {
    Unpolled { class: Option<Class>, parent: Option<Link> },
    Running { transaction: Option<Transaction>, scope: Scope },
    Done,
}

impl Stage {
    fn running(transaction: Transaction) -> Self {
        let scope = Scope::under(Parent::Open(transaction.handle));
        Self::Running { transaction: Some(transaction), scope }
    }

    fn begin(class: Option<Class>, parent: Option<Link>) -> Self {
        let Some(class) = class else {
            let parent = parent.or_else(scope::link).map_or(Parent::Root, Parent::Link);
            return Self::Running { transaction: None, scope: Scope::under(parent) };
        };
        let parent = parent.map(Parent::Link).or_else(scope::parent).unwrap_or(Parent::Root);
        Self::running(class.start_suspendable(&Start { parent, ..Start::default() }))
    }

    /// Stops the transaction with `status`, or else with the one that was set.
    fn finish(&mut self, status: Option<Status>) {
        if let Self::Running { transaction: Some(transaction), scope } =
            std::mem::replace(self, Self::Done)
        {
            let status = status.or(scope.status).unwrap_or(transaction.status);
            transaction.stop(status);
        }
    }
}

/// Keeps a future's scope on this thread, and takes it back also in a panic.
struct Entered<'a>(&'a mut Scope);

impl<'a> Entered<'a> {
    fn new(scope: &'a mut Scope) -> Self {
        scope.enter(Self::owner(scope));
        Self(scope)
    }

    fn owner(scope: &Scope) -> Owner {
        Owner::Future(std::ptr::from_ref(scope).addr())
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        if let Some(scope) = scope::leave(Self::owner(self.0)) {
            *self.0 = scope;
        }
    }
}

/// Stands in for the runtime's waker, so that a watcher sees when the future is ready.
struct Relay {
    runtime: Waker,
    handle: Handle,
    number: u64,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        task::wake(self.handle, self.number);
        self.runtime.wake_by_ref();
    }
}

impl Relay {
    /// `None` until there has been a watcher. `kept` is weak, as a future must not keep its own
    /// task alive.
    #[inline]
    fn waker(kept: &mut Weak<Self>, handle: Handle, runtime: &Waker) -> Option<Waker> {
        let number = task::watched_number(handle)?;
        let relay = kept.upgrade().filter(|relay| relay.runtime.will_wake(runtime));
        let relay =
            relay.unwrap_or_else(|| Arc::new(Self { runtime: runtime.clone(), handle, number }));
        *kept = Arc::downgrade(&relay);
        Some(relay.into())
    }
}

pin_project! {
    /// A future that is a transaction. [`Class::measure`] makes one.
    #[must_use = "futures do nothing unless they are polled"]
    pub struct Measured<F: Future> {
        // An option, so that it can be dropped inside its scope and before the stop.
        #[pin]
        future: Option<F>,
        stage: Stage,
        relay: Weak<Relay>,
        is_failure: fn(&F::Output) -> bool,
    }

    impl<F: Future> PinnedDrop for Measured<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if let Stage::Running { scope, .. } = this.stage {
                let _inside = (Entered::new(scope), Cancelling::begin());
                this.future.set(None);
            }
            this.stage.finish(Some(Status::Aborted));
        }
    }
}

impl<F: Future> Measured<F> {
    fn new(future: F, stage: Stage) -> Self {
        Self { future: Some(future), stage, relay: Weak::new(), is_failure: |_| false }
    }
}

impl<T, E, F: Future<Output = Result<T, E>>> Measured<F> {
    /// Makes the transaction a failed one if the future gives an `Err`.
    pub fn fail_on_err(mut self) -> Self {
        self.is_failure = Result::is_err;
        self
    }
}

impl<F: Future> Future for Measured<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let Some(future) = this.future.as_pin_mut() else { return Poll::Pending };
        if let Stage::Unpolled { class, parent } = *this.stage {
            *this.stage = Stage::begin(class, parent);
        }
        let Stage::Running { transaction, scope } = this.stage else { return future.poll(context) };
        let entered = Entered::new(scope);
        let relay = transaction
            .as_ref()
            .and_then(|it| Relay::waker(this.relay, it.handle, context.waker()));
        let polled = match &relay {
            Some(waker) => future.poll(&mut Context::from_waker(waker)),
            None => future.poll(context),
        };
        drop(entered);
        if let Poll::Ready(output) = &polled {
            this.stage.finish((this.is_failure)(output).then_some(Status::Failed));
        }
        polled
    }
}

impl<F: Future> std::fmt::Debug for Measured<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Measured").field("stage", &self.stage).finish_non_exhaustive()
    }
}
