//! Growth that waits for memory, on a thread that can afford to: the recorder's writer.
//!
//! Rust ends the program when an allocation fails, and the program is somebody's server. So what
//! the writer runs says `list.room(1).push(item)`. On any other thread that is a plain `push`.

use std::cell::Cell;
use std::collections::{BinaryHeap, HashMap, HashSet, TryReserveError, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

thread_local!(static IS_PATIENT: Cell<bool> = const { Cell::new(false) });

/// Says whether this thread waits for memory from now on, and returns whether it did before.
pub fn set_patient(is_patient: bool) -> bool {
    IS_PATIENT.replace(is_patient)
}

/// Whether this thread waits for memory.
pub fn is_patient() -> bool {
    IS_PATIENT.get()
}

/// Lets some time pass after a failed allocation. False, at once, on a thread that does not wait.
#[cold]
pub fn wait() -> bool {
    is_patient().then(|| std::thread::sleep(Duration::from_millis(2))).is_some()
}

/// The values of `item` for each index below `length`, unless there is no memory for them.
pub fn try_table<T>(length: usize, item: impl Fn(usize) -> T) -> Result<Box<[T]>, TryReserveError> {
    let mut items = Vec::new();
    items.try_reserve_exact(length)?;
    items.extend((0..length).map(item));
    Ok(items.into())
}

/// A copy, for which this thread may have waited.
pub fn copy_of<T: Clone>(items: &[T]) -> Vec<T> {
    let mut copy = Vec::new();
    copy.room(items.len()).extend_from_slice(items);
    copy
}

/// A box, for which this thread may have waited. Only an array's can be made from a `Vec`.
pub fn boxed<T>(item: T) -> Box<[T; 1]> {
    let mut list = Vec::new();
    while list.try_reserve_exact(1).is_err() && wait() {}
    list.push(item);
    list.try_into().unwrap_or_else(|_| unreachable!("it has one item"))
}

/// A collection that can grow.
pub trait Room {
    /// Makes sure that `more` items can be added with no allocation.
    fn room(&mut self, more: usize) -> &mut Self;
}

macro_rules! room_for {
    ($([$($generics:tt)*] $collection:ty;)*) => {$(
        impl<$($generics)*> Room for $collection {
            #[inline]
            fn room(&mut self, more: usize) -> &mut Self {
                #[cold]
                fn grow<$($generics)*>(collection: &mut $collection, more: usize) {
                    while collection.try_reserve(more).is_err() && wait() {}
                }
                if self.capacity() - self.len() < more {
                    grow(self, more);
                }
                self
            }
        }
    )*};
}

room_for! {
    [T] Vec<T>;
    [T] VecDeque<T>;
    [T: Ord] BinaryHeap<T>;
    [T: Eq + Hash, S: BuildHasher] HashSet<T, S>;
    [K: Eq + Hash, V, S: BuildHasher] HashMap<K, V, S>;
}
