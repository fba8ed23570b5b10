//! The API under the feature `disabled`: every type is empty, and every call does nothing.

#![allow(missing_docs)]

use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use arm_log::Status;

/// Defines methods that ignore their arguments, and so can be inlined away.
macro_rules! inert {
    ($(fn $name:ident($($arguments:tt)*) $(-> $result:ty)? $body:block)*) => {
        $(#[inline(always)] pub fn $name($($arguments)*) $(-> $result)? $body)*
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Application(());

impl Application {
    inert! {
        fn new(_name: impl AsRef<[u8]>) -> Self { Self(()) }
        fn with_user(_name: impl AsRef<[u8]>, _user: impl AsRef<[u8]>) -> Self { Self(()) }
        fn class(&self, _name: impl AsRef<[u8]>, _detail: impl AsRef<[u8]>) -> Class { Class(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(());

impl Class {
    inert! {
        fn start(self) -> Transaction { Transaction(()) }
        fn start_with(self, _attributes: &[Attribute<'_>]) -> Transaction { Transaction(()) }
    }

    #[inline(always)]
    pub fn build<'a>(self) -> StartBuilder<'a> {
        StartBuilder(PhantomData)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Key(());

impl Key {
    pub const fn new(_name: &'static str) -> Self {
        Self(())
    }

    inert! {
        fn label(self, _value: &(impl AsRef<[u8]> + ?Sized)) -> Attribute<'_> { Attribute(PhantomData) }
        fn quantity(self, _value: i64) -> Attribute<'static> { Attribute(PhantomData) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a>(PhantomData<&'a ()>);

#[derive(Debug)]
#[doc(hidden)]
pub struct CachedClass(());

impl CachedClass {
    pub const fn empty() -> Self {
        Self(())
    }

    inert! {
        fn get(&self, _: Option<Application>, _: &str, _: impl FnOnce() -> &'static str) -> Class {
            Class(())
        }
    }
}

#[derive(Clone, Debug)]
#[must_use = "nothing is recorded before `start`"]
pub struct StartBuilder<'a>(PhantomData<&'a ()>);

impl<'a> StartBuilder<'a> {
    inert! {
        fn parent(self, _parent: Link) -> Self { self }
        fn root(self) -> Self { self }
        fn linked(self) -> Self { self }
        fn label(self, _key: &'a str, _value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self { self }
        fn quantity(self, _key: &'a str, _value: i64) -> Self { self }
        fn attribute(self, _attribute: Attribute<'a>) -> Self { self }
        fn start(self) -> Transaction { Transaction(()) }
    }
}

#[derive(Debug)]
#[must_use = "a transaction stops when it is dropped"]
pub struct Transaction(());

impl Transaction {
    inert! {
        fn stop(self, _status: Status) {}
        fn set_status(&mut self, _status: Status) {}
        fn quantity(&self, _key: &str, _value: i64) {}
        fn label(&self, _key: &str, _value: impl AsRef<[u8]>) {}
        fn link(&self) -> Link { Link(()) }
        fn traceparent(&self, _incoming: impl AsRef<[u8]>) -> TraceParent { TraceParent(()) }
        fn stop_with(self, _status: Status, _attributes: &[Attribute<'_>]) {}
    }
}

/// Lints object to `drop(transaction)` without it.
impl Drop for Transaction {
    #[inline(always)]
    fn drop(&mut self) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link(());

/// A process that does record takes this as "no parent".
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0000000000000000:0")
    }
}

impl FromStr for Link {
    type Err = ParseLinkError;

    fn from_str(_text: &str) -> Result<Self, Self::Err> {
        Ok(Self(()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceParent(());

impl TraceParent {
    inert! {
        fn as_str(&self) -> &str { "" }
    }
}

impl AsRef<[u8]> for TraceParent {
    fn as_ref(&self) -> &[u8] {
        &[]
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// Defines errors that no call returns.
macro_rules! unused_errors {
    ($($name:ident),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(());

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($name))
            }
        }

        impl std::error::Error for $name {}
    )*};
}

unused_errors!(ParseLinkError, SettingsError);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overflow {
    Drop,
    Wait,
}

#[derive(Clone, Debug, Default)]
#[must_use = "settings take effect when they are installed"]
pub struct Settings(());

impl Settings {
    inert! {
        fn from_env() -> Self { Self(()) }
        fn log(self, _path: impl Into<PathBuf>) -> Self { self }
        fn off(self) -> Self { self }
        fn buffer(self, _bytes: u64) -> Self { self }
        fn overflow(self, _overflow: Overflow) -> Self { self }
        fn flush_within(self, _flush: Duration) -> Self { self }
        fn slow(self, _thresholds: impl Into<String>) -> Self { self }
        fn interval(self, _interval: Duration) -> Self { self }
        fn rotate(self, _max_bytes: u64, _keep: u32) -> Self { self }
        fn spool(self, _folder: impl Into<PathBuf>) -> Self { self }
        fn install(self) -> Result<(), SettingsError> { Ok(()) }
    }

    #[inline(always)]
    pub fn module<M: crate::module::Module + 'static>(
        self,
        _make: impl Fn() -> M + Send + Sync + 'static,
    ) -> Self {
        self
    }
}

inert! {
    fn flush() -> bool { true }
}

#[cfg(feature = "async")]
pub mod task {
    use std::pin::Pin;
    use std::task::{Context, Poll};

    use super::{Class, Link, Status, TraceParent, Transaction, fmt};

    inert! {
        fn label(_key: &str, _value: impl AsRef<[u8]>) {}
        fn quantity(_key: &str, _value: i64) {}
        fn set_status(_status: Status) {}
        fn link() -> Link { Link(()) }
        fn traceparent(_incoming: impl AsRef<[u8]>) -> TraceParent { TraceParent(()) }
    }

    pub fn inherit<F: Future>(future: F) -> impl Future<Output = F::Output> {
        future
    }

    impl Class {
        pub fn measure<F: Future>(self, future: F) -> Measured<F> {
            Measured { future }
        }
    }

    impl Transaction {
        pub fn measure<F: Future>(self, future: F) -> Measured<F> {
            Measured { future }
        }
    }

    pin_project_lite::pin_project! {
        #[must_use = "futures do nothing unless they are polled"]
        pub struct Measured<F: Future> {
            #[pin]
            future: F,
        }
    }

    impl<T, E, F: Future<Output = Result<T, E>>> Measured<F> {
        inert! {
            fn fail_on_err(self) -> Self { self }
        }
    }

    impl<F: Future> Future for Measured<F> {
        type Output = F::Output;

        #[inline(always)]
        fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
            self.project().future.poll(context)
        }
    }

    impl<F: Future> fmt::Debug for Measured<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_struct("Measured").finish_non_exhaustive()
        }
    }
}

#[cfg(feature = "tracing")]
#[derive(Clone, Debug)]
pub struct TracingLayer(());

#[cfg(feature = "tracing")]
impl TracingLayer {
    inert! {
        fn new(_application: Application) -> Self { Self(()) }
        fn sum(self, _field: &'static str) -> Self { self }
    }
}

#[cfg(feature = "tracing")]
impl<S> tracing_subscriber::Layer<S> for TracingLayer where
    S: tracing_core::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a>
{
}
