//! Statistics modules: a site's own code, which gets every finished transaction.

use arm_log::Status;

/// Feeds a site's own monitoring. Install one with [`Settings::module`](crate::Settings::module).
///
/// Each process, a forked child too, makes its own at its first record and drops it at exit. All
/// calls come from the writer thread, one at a time, and none from a request. While a call takes
/// long the log waits too. A module that panics is dropped, and the log goes on.
pub trait Module {
    /// Takes a transaction that has stopped, whether or not `ARM_SLOW` keeps it.
    fn transaction(&mut self, transaction: &Finished<'_>);

    /// Learns that `count` more transactions were not recorded.
    fn lost(&mut self, _count: u64) {}

    /// Follows each batch of calls: the moment to publish.
    fn flush(&mut self) {}
}

/// For a program that chooses its module when it runs.
impl<M: Module + ?Sized> Module for Box<M> {
    fn transaction(&mut self, transaction: &Finished<'_>) {
        (**self).transaction(transaction);
    }

    fn lost(&mut self, count: u64) {
        (**self).lost(count);
    }

    fn flush(&mut self) {
        (**self).flush();
    }
}

/// A transaction that has stopped.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Finished<'a> {
    /// The name of its application.
    pub application: &'a [u8],
    /// The name of its class.
    pub name: &'a [u8],
    /// The wall clock at its start.
    pub start_unix_ns: u64,
    /// From its start to its stop.
    pub duration_ns: u64,
    /// How it ended.
    pub status: Status,
    /// Its own attributes, each key once, sorted by key.
    pub attributes: &'a [(&'a [u8], Value<'a>)],
}

/// The value of an attribute.
// Not `Eq`, which would rule out a variant that holds a float.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A number to add up.
    Quantity(i64),
    /// A text to group by.
    Label(&'a [u8]),
}

impl<'a> Finished<'a> {
    /// The value of the quantity `key`.
    pub fn quantity(&self, key: &str) -> Option<i64> {
        self.attributes.iter().find_map(|attribute| match *attribute {
            (found, Value::Quantity(quantity)) if found == key.as_bytes() => Some(quantity),
            _ => None,
        })
    }

    /// The value of the label `key`.
    pub fn label(&self, key: &str) -> Option<&'a [u8]> {
        self.attributes.iter().find_map(|attribute| match *attribute {
            (found, Value::Label(label)) if found == key.as_bytes() => Some(label),
            _ => None,
        })
    }
}
