//! Words of a host's memory. They change at any time, and may hold anything.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use procfs::process::{MemoryMap, Process};

pub(super) struct Window {
    memory: Arc<File>,
    pub(super) address: u64,
    words: usize,
    /// Without the privilege for this, each read is a system call.
    mapped: Option<Arc<MmapRaw>>,
}

/// One mapped word, and the value that it had. A list of them is checked with no load but the
/// words' own, so the processor waits for many at once.
pub(crate) struct Tripwire {
    word: *const AtomicU64,
    expected: u64,
    _mapped: Arc<MmapRaw>,
}

impl Tripwire {
    #[inline(always)]
    pub(crate) fn has_changed(&self) -> bool {
        // SAFETY: it points to an aligned word within the mapping that this keeps.
        unsafe { (*self.word).load(Ordering::Relaxed) != self.expected }
    }
}

impl Window {
    pub(super) fn new(process: &Process, memory: &Arc<File>, map: &MemoryMap) -> Self {
        let (address, end) = map.address;
        let mapped = || {
            let file = process.open_relative(format!("map_files/{address:x}-{end:x}")).ok()?;
            // Past the end of its file, a read would raise SIGBUS.
            (map.offset == 0 && file.metadata().ok()?.len() >= end - address).then_some(())?;
            MmapOptions::new()
                .len((end - address) as usize)
                .map_raw_read_only(&file)
                .ok()
                .map(Arc::new)
        };
        let words = (end - address) as usize / 8;
        Self { memory: Arc::clone(memory), address, words, mapped: mapped() }
    }

    #[inline]
    pub(super) fn read<const N: usize>(&self, at: usize) -> Option<[u64; N]> {
        (at.checked_add(N)? <= self.words).then_some(())?;
        let Some(mapped) = &self.mapped else { return self.copy(at) };
        // SAFETY: the mapping is this long and aligned to a page, and lives as long as `self`. Other
        // processes may write to it, so it is read only by atomic loads, which need no write access.
        let words: &[AtomicU64] =
            unsafe { std::slice::from_raw_parts(mapped.as_ptr().cast(), self.words) };
        let copy = std::array::from_fn(|offset| words[at + offset].load(Ordering::Relaxed));
        std::sync::atomic::fence(Ordering::Acquire);
        Some(copy)
    }

    pub(super) fn tripwire(&self, at: usize, expected: u64) -> Option<Tripwire> {
        let mapped = Arc::clone(self.mapped.as_ref().filter(|_| at < self.words)?);
        Some(Tripwire {
            word: mapped.as_ptr().wrapping_add(8 * at).cast(),
            expected,
            _mapped: mapped,
        })
    }

    /// Unlike a mapping, this fails once the process has ended, or has become another program.
    pub(super) fn copy<const N: usize>(&self, at: usize) -> Option<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.memory.read_exact_at(words.as_flattened_mut(), self.address + 8 * at as u64).ok()?;
        Some(words.map(u64::from_ne_bytes))
    }
}
