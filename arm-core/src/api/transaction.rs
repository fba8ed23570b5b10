//! The Rust API.

use std::mem::ManuallyDrop;

use arm_log::Status;

use super::key;
use super::raw::{self, Attribute, Handle, LinkParts, Parent};
#[cfg(feature = "async")]
use super::scope;
use crate::life::launch;
use crate::shared::buffer::attribute::put_all;
use crate::shared::link::Link;

/// A program, or a part of one, under whose name transactions are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Application(pub(crate) Option<u32>);

impl Application {
    /// Names an application. The first one opens the log and starts the writer, so make it before
    /// the program gives up its privileges. The same name gives the same application.
    pub fn new(name: impl AsRef<[u8]>) -> Self {
        Self::with_user(name, "")
    }

    /// Also names the user that it runs for. `*` stands for the login name.
    pub fn with_user(name: impl AsRef<[u8]>, user: impl AsRef<[u8]>) -> Self {
        Self(raw::init(name.as_ref(), user.as_ref()))
    }

    /// Names a kind of transaction. The same name and detail give the same class.
    ///
    /// It takes a lock and allocates, so keep the result.
    pub fn class(&self, name: impl AsRef<[u8]>, detail: impl AsRef<[u8]>) -> Class {
        Class(self.0.and_then(|id| raw::class(id, name.as_ref(), detail.as_ref())).unwrap_or(0))
    }
}

/// A kind of transaction: one row in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub(crate) u32);

impl Class {
    /// Starts a transaction. Its parent is the one that encloses it on this thread or, inside a
    /// measured future, in that future.
    #[inline]
    pub fn start(self) -> Transaction {
        #[cfg(feature = "async")]
        if scope::is_active() {
            return self.start_in_scope();
        }
        // Class 0 is one past the limit on classes.
        Transaction::new(if self.0 == 0 { raw::refuse() } else { raw::start(self.0) })
    }

    /// Like [`start`](Self::start), with attributes that cost no call of their own.
    #[inline(always)]
    pub fn start_with(self, attributes: &[key::Attribute<'_>]) -> Transaction {
        self.start_as(&raw::Start {
            attributes: key::Attribute::as_raw(attributes),
            ..raw::Start::default()
        })
    }

    #[cfg(feature = "async")]
    #[inline(never)]
    fn start_in_scope(self) -> Transaction {
        self.start_as(&raw::Start::default())
    }

    #[inline(always)]
    fn start_as(self, start: &raw::Start<'_>) -> Transaction {
        Transaction::new(match self.0 {
            0 => raw::refuse(),
            #[cfg(feature = "async")]
            class if scope::is_active() => scope::start_guard(class, start),
            class => raw::start_with_quickly(
                class,
                start,
                #[inline(always)]
                |pen| put_all(start.attributes, pen),
            )
            .unwrap_or_else(|| raw::start_with(class, start)),
        })
    }

    /// Starts the transaction of a future or a span.
    #[cfg(feature = "async")]
    pub(crate) fn start_suspendable(self, start: &raw::Start<'_>) -> Transaction {
        let handle = if self.0 == 0 { raw::refuse() } else { raw::start_with(self.0, start) };
        scope::hand_over(handle);
        Transaction::new(handle)
    }

    /// Prepares a start that has a given parent, or attributes from its first moment.
    #[inline]
    pub fn build<'a>(self) -> StartBuilder<'a> {
        StartBuilder {
            class: self,
            parent: Parent::Inferred,
            linked: false,
            count: 0,
            few: [Attribute::Quantity(&[], 0); FEW],
            many: Vec::new(),
        }
    }
}

/// The attributes that a builder holds without allocating.
const FEW: usize = 8;

/// A start in preparation. It allocates only if it is given more than eight attributes.
#[derive(Clone, Debug)]
#[must_use = "nothing is recorded before `start`"]
pub struct StartBuilder<'a> {
    class: Class,
    parent: Parent,
    linked: bool,
    count: usize,
    few: [Attribute<'a>; FEW],
    many: Vec<Attribute<'a>>,
}

impl<'a> StartBuilder<'a> {
    /// Makes it a child of that transaction, whichever thread or process has it.
    #[inline]
    pub fn parent(self, parent: Link) -> Self {
        Self { parent: Parent::Link(parent), ..self }
    }

    /// Gives it no parent, whatever encloses it.
    #[inline]
    pub fn root(self) -> Self {
        Self { parent: Parent::Root, ..self }
    }

    /// Says that [`Transaction::link`] will be called, which then has nothing to record.
    #[inline]
    pub fn linked(self) -> Self {
        Self { linked: true, ..self }
    }

    /// See [`Transaction::label`].
    #[inline(always)]
    pub fn label(self, key: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.with(Attribute::Label(key.as_bytes(), value.as_ref()))
    }

    /// See [`Transaction::quantity`].
    #[inline(always)]
    pub fn quantity(self, key: &'a str, value: i64) -> Self {
        self.with(Attribute::Quantity(key.as_bytes(), value))
    }

    /// Adds a label or a quantity that a [`Key`](key::Key) has made.
    #[inline(always)]
    pub fn attribute(self, attribute: key::Attribute<'a>) -> Self {
        self.with(attribute.0)
    }

    // Inlined, and giving out no address, so that a chain of calls copies nothing.
    #[inline(always)]
    fn with(mut self, attribute: Attribute<'a>) -> Self {
        match self.few.get_mut(self.count) {
            Some(place) => *place = attribute,
            None => self.many = with_one_more(self.few, std::mem::take(&mut self.many), attribute),
        }
        self.count += 1;
        self
    }

    /// Starts the transaction.
    #[inline(always)]
    pub fn start(self) -> Transaction {
        let attributes = self.few.get(..self.count).unwrap_or(&self.many);
        let start =
            raw::Start { parent: self.parent, linked: self.linked, at_ns: None, attributes };
        self.class.start_as(&start)
    }
}

#[cold]
fn with_one_more<'a>(
    few: [Attribute<'a>; FEW],
    many: Vec<Attribute<'a>>,
    attribute: Attribute<'a>,
) -> Vec<Attribute<'a>> {
    let mut all = if many.is_empty() { few.to_vec() } else { many };
    all.push(attribute);
    all
}

/// A piece of work under way. It stops when it is dropped, on whichever thread: as good, as
/// [set](Self::set_status), or as aborted in a panic or with a cancelled measured future.
///
/// Its methods take no lock and allocate nothing. In a forked child, one that was inherited
/// records nothing.
#[derive(Debug)]
#[must_use = "a transaction stops when it is dropped"]
pub struct Transaction {
    pub(crate) handle: Handle,
    pub(crate) status: Status,
}

impl Transaction {
    #[inline]
    fn new(handle: Handle) -> Self {
        Self { handle, status: Status::Good }
    }

    /// Stops it now.
    #[inline]
    pub fn stop(self, status: Status) {
        raw::stop(ManuallyDrop::new(self).handle, status);
    }

    /// Stops it now, with attributes that cost no call of their own.
    #[inline(always)]
    pub fn stop_with(self, status: Status, attributes: &[key::Attribute<'_>]) {
        let (handle, attributes) =
            (ManuallyDrop::new(self).handle, key::Attribute::as_raw(attributes));
        if raw::stop_with_quickly(
            handle,
            status,
            #[inline(always)]
            |pen| put_all(attributes, pen),
        )
        .is_none()
        {
            raw::stop_with(handle, status, None, attributes);
        }
    }

    /// Sets the status with which it stops when it is dropped.
    #[inline]
    pub fn set_status(&mut self, status: Status) {
        self.status = status;
    }

    /// Sets a number that reports add up, such as `bytes`. The last value of a key counts.
    #[inline]
    pub fn quantity(&self, key: &str, value: i64) {
        raw::attach(self.handle, Attribute::Quantity(key.as_bytes(), value));
    }

    /// Sets a text that reports group by and children inherit, such as `client`.
    #[inline]
    pub fn label(&self, key: &str, value: impl AsRef<[u8]>) {
        raw::attach(self.handle, Attribute::Label(key.as_bytes(), value.as_ref()));
    }

    /// A name by which other transactions can have this one as their parent.
    pub fn link(&self) -> Link {
        raw::link(self.handle).unwrap_or(Link::NONE)
    }
}

impl Drop for Transaction {
    #[inline]
    fn drop(&mut self) {
        let aborted = std::thread::panicking();
        #[cfg(feature = "async")]
        let aborted = aborted || scope::is_cancelling();
        raw::stop(self.handle, if aborted { Status::Aborted } else { self.status });
    }
}

/// Waits until every earlier record can be read from the log, and returns true. Returns false if
/// the log cannot be written, or the writer makes no progress for two seconds.
///
/// A program that returns from `main` or calls `exit` need not call it.
pub fn flush() -> bool {
    launch::flush()
}
