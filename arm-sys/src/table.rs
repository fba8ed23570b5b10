//! A table by small index that is read and filled with no lock, so a fork can come at any moment.

use arm_core::raw;
use once_cell::race::{OnceBox, OnceRef};

const PAGE: usize = 512;
const PAGES: usize = 2049;

/// Room for every handle's slot and every class id. A page is mapped at its first use, which is
/// safe in a signal handler.
pub(crate) struct Table<T: 'static>([OnceRef<'static, [T; PAGE]>; PAGES]);

impl<T: Default> Table<T> {
    pub(crate) const fn new() -> Self {
        Self([const { OnceRef::new() }; PAGES])
    }

    /// The entry at `index`, unless its page has never been used.
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        self.0.get(index as usize / PAGE)?.get()?.get(index as usize % PAGE)
    }

    /// The entry at `index`, unless that is past the end or there is no memory for it.
    pub(crate) fn entry(&self, index: u32) -> Option<&T> {
        let page = self.0.get(index as usize / PAGE)?;
        page.get_or_try_init(|| raw::map_array().ok_or(())).ok()?.get(index as usize % PAGE)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().filter_map(OnceRef::get).flat_map(|page| page.iter())
    }
}

/// Values that never change once they are set.
pub(crate) type Fixed<T> = Table<OnceBox<T>>;

impl<T> Fixed<T> {
    #[inline]
    pub(crate) fn value(&self, index: u32) -> Option<&T> {
        self.get(index)?.get()
    }

    /// Sets the value at `index` unless it has one, and gives what is there.
    pub(crate) fn set(&self, index: u32, value: impl FnOnce() -> T) -> Option<&T> {
        Some(self.entry(index)?.get_or_init(|| Box::new(value())))
    }
}
