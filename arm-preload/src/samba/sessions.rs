//! The names behind a process's session, tree and file ids. All its connections share them.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::memory::fits;

/// Of each kind. Past it, new ones go without a name.
const NAMES: usize = 65_536;

#[derive(Debug)]
pub(super) struct Names<K>(FxHashMap<K, Box<[u8]>>);

impl<K> Default for Names<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Eq + Hash> Names<K> {
    #[inline]
    pub(super) fn get(&self, id: K) -> Option<&[u8]> {
        self.0.get(&id).map(|name| &**name)
    }

    #[inline]
    pub(super) fn set(&mut self, id: K, name: &[u8]) {
        if self.0.len() < NAMES && self.0.get(&id).is_none_or(|known| **known != *name) {
            self.insert(id, name);
        }
    }

    #[cold]
    #[inline(never)]
    fn insert(&mut self, id: K, name: &[u8]) {
        if fits(|more| self.0.try_reserve(more)) {
            self.0.insert(id, name.into());
        }
    }

    pub(super) fn remove(&mut self, id: K) {
        self.0.remove(&id);
    }
}

#[derive(Debug, Default)]
pub(super) struct Sessions {
    pub(super) users: Names<u64>,
    pub(super) shares: Names<(u64, u32)>,
    /// Only while they are wanted.
    pub(super) files: Option<Names<(u64, [u8; 16])>>,
    /// The file that was named last.
    pub(super) latest_file: Option<[u8; 16]>,
    /// The user that smbd named last.
    pub(super) latest_user: Vec<u8>,
}

impl Sessions {
    /// Comes before each request, since the setting can change.
    #[inline]
    pub(super) fn follow_setting(&mut self) {
        if self.files.is_some() != arm_core::raw::wants_file_names() {
            self.switch_files();
        }
    }

    #[cold]
    #[inline(never)]
    fn switch_files(&mut self) {
        self.files = self.files.is_none().then(Names::default);
    }

    pub(super) fn log_off(&mut self, session: u64) {
        self.users.remove(session);
        self.shares.0.retain(|tree, _| tree.0 != session);
        self.files.iter_mut().for_each(|files| files.0.retain(|file, _| file.0 != session));
    }
}
