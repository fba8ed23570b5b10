//! Started applications, whose labels go on each of their transactions.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

use arm_core::raw;

use super::buffer::{AppContext, Buffer, Id, SystemAddress};
use super::definitions::{Kind, Labels, Registered};
use crate::ffi::{Error, In, Out, Str, guard_unit, with_memory};
use crate::instance::Instance;
use crate::table::{Fixed, Table};

/// Another thread may still be reading a stopped application's labels, so they are never freed.
/// Equal ones are shared, and a program that starts one for each job does not grow.
static LABELS: Fixed<Labels> = Fixed::new();
static SLOTS: Table<Slot> = Table::new();
static BOOKS: Mutex<Books> =
    Mutex::new(Books { labels: BTreeMap::new(), free: Vec::new(), slots: 0, starts: 0 });

/// The handle of one that was refused for a limit, or for lack of memory.
const REFUSED: i64 = Error::TooMany as i64;

#[derive(Default)]
struct Slot {
    /// The count of starts, above the slot's index; 0 while the slot is free.
    handle: AtomicU64,
    definition: AtomicU32,
    labels: AtomicU32,
}

struct Books {
    labels: BTreeMap<&'static Labels, u32>,
    free: Vec<u32>,
    slots: u32,
    starts: u32,
}

fn with_books<T>(call: impl FnOnce(&mut Books) -> T) -> T {
    raw::between_forks(|| call(&mut BOOKS.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Books {
    fn start(&mut self, definition: u32, labels: Labels) -> Option<u64> {
        let labels_at = self.labels.get(&labels).copied().unwrap_or(self.labels.len() as u32);
        self.labels.insert(LABELS.set(labels_at, || labels)?, labels_at);
        // So that a stop needs no memory.
        self.free.try_reserve((self.slots as usize + 1) - self.free.len()).ok()?;
        let index = self.free.pop().unwrap_or(self.slots);
        let slot = SLOTS.entry(index)?;
        self.slots = self.slots.max(index + 1);
        self.starts = self.starts % i32::MAX as u32 + 1;
        let handle = u64::from(self.starts) << 32 | u64::from(index);
        slot.definition.store(definition, Relaxed);
        slot.labels.store(labels_at, Relaxed);
        // Release pairs with the Acquire load in `started`.
        slot.handle.store(handle, Release);
        Some(handle)
    }
}

fn started(handle: i64) -> Result<&'static Slot, Error> {
    let slot = SLOTS
        .get(handle as u32)
        .filter(|slot| handle > 0 && slot.handle.load(Acquire) == handle as u64);
    slot.ok_or(if handle == REFUSED { Error::TooMany } else { Error::BadHandle })
}

/// The labels of a started application.
pub(super) fn labels(handle: i64) -> Result<&'static Labels, Error> {
    LABELS.value(started(handle)?.labels.load(Relaxed)).ok_or(Error::BadHandle)
}

fn start(id: In<Id>, group: Str, instance: Str, buffer: In<Buffer>) -> Result<u64, Error> {
    let registered = Registered::find(Kind::Application, id)?;
    let identity = &registered.application()?.identity;
    let mut labels = identity.labels.clone();
    labels.add(b"group", group.get());
    labels.add(b"instance", instance.get());
    labels.add(b"address", buffer.find().and_then(SystemAddress::text).as_deref());
    if let Some(AppContext { count, values, .. }) = buffer.find() {
        identity
            .context(values.elements(count))
            .for_each(|(name, value)| labels.add(name, Some(value)));
    }
    with_books(|books| books.start(registered.index, labels)).ok_or(Error::TooMany)
}

fn stop(handle: i64) -> Result<(), Error> {
    with_books(|books| {
        started(handle)?.handle.store(0, Relaxed);
        books.free.push(handle as u32);
        Ok(())
    })?;
    Instance::discard_all(handle as u64);
    Ok(())
}

/// Stops what is still started of a definition that is destroyed.
pub(super) fn stop_all(definition: u32) {
    for slot in SLOTS.iter().filter(|slot| slot.definition.load(Relaxed) == definition) {
        // A free slot has nothing to stop.
        let _ = stop(slot.handle.load(Acquire) as i64);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_start_application(
    id: In<Id>,
    group: Str,
    instance: Str,
    _flags: i32,
    buffer: In<Buffer>,
    output: Out<i64>,
) -> isize {
    guard_unit(|| {
        output.set(0)?;
        let started = with_memory(|| start(id, group, instance, buffer));
        if let Err(Error::TooMany) = started {
            output.set(REFUSED)?;
        }
        output.set(started? as i64)
    })
}

#[unsafe(no_mangle)]
extern "C" fn arm_stop_application(handle: i64, _flags: i32, _buffer: In<Buffer>) -> isize {
    guard_unit(|| stop(handle))
}
