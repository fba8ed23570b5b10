//! The allocator of our C libraries. A C program may outlive a failed `malloc`, and Rust would not.
//!
//! What `malloc` refuses comes from a reserve, which costs no memory until then. The writer may use
//! a part of it, and then waits. A call from the host begins only while [`has_headroom`], and so can
//! finish. A table that can outgrow a block must be grown with `try_reserve`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use arm_log::room;

const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS: usize = 16;

/// The first so many are open to the writer.
const WRITERS_BLOCKS: usize = BLOCKS / 2 - 2;

#[repr(align(4096))]
struct Memory(UnsafeCell<[[u8; BLOCK_BYTES]; BLOCKS]>);

// SAFETY: `USAGE` gives each byte to one owner at a time.
unsafe impl Sync for Memory {}

static MEMORY: Memory = Memory(UnsafeCell::new([[0; _]; _]));

/// For each block, its live allocations and, in the lower half, where the last of them ends. It is
/// empty again when all have been freed. There is no lock for a fork or a signal to find held.
static USAGE: [AtomicU64; BLOCKS] = [const { AtomicU64::new(0) }; _];
static BLOCKS_IN_USE: AtomicUsize = AtomicUsize::new(0);

const ONE_ALLOCATION: u64 = 1 << 32;

/// Whether a call from the host may begin to allocate.
#[inline]
pub fn has_headroom() -> bool {
    let used = BLOCKS_IN_USE.load(Relaxed);
    // Definitions are never freed, so the reserve may stay half used long after a shortage.
    used <= BLOCKS / 2 || used <= BLOCKS / 4 * 3 && malloc_works()
}

#[cold]
fn malloc_works() -> bool {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve(BLOCK_BYTES / 4).is_ok()
        && block_of(std::hint::black_box(probe.as_mut_ptr())).is_none()
}

fn block_of(memory: *mut u8) -> Option<usize> {
    let block = memory.addr().wrapping_sub(MEMORY.0.get().addr()) / BLOCK_BYTES;
    (block < BLOCKS).then_some(block)
}

fn take_from(block: usize, layout: Layout) -> Option<*mut u8> {
    let first = MEMORY.0.get().cast::<u8>().wrapping_add(block * BLOCK_BYTES);
    let begin = |usage: u64| {
        (first.addr() + usage as u32 as usize).next_multiple_of(layout.align()) - first.addr()
    };
    // Acquire pairs with `give_back`: the last owner has finished with the bytes.
    let before = USAGE[block].fetch_update(AcqRel, Acquire, |usage| {
        let end = begin(usage).checked_add(layout.size()).filter(|&end| end <= BLOCK_BYTES)?;
        Some((usage / ONE_ALLOCATION + 1) * ONE_ALLOCATION + end as u64)
    });
    let before = before.ok()?;
    BLOCKS_IN_USE.fetch_add(usize::from(before == 0), Relaxed);
    Some(first.wrapping_add(begin(before)))
}

fn give_back(block: usize) {
    let is_last = |usage: u64| usage / ONE_ALLOCATION == 1;
    let less = |usage| Some(if is_last(usage) { 0 } else { usage - ONE_ALLOCATION });
    if USAGE[block].fetch_update(AcqRel, Acquire, less).is_ok_and(is_last) {
        BLOCKS_IN_USE.fetch_sub(1, Relaxed);
    }
}

#[cold]
fn take(layout: Layout) -> Option<*mut u8> {
    let blocks = if room::is_patient() { WRITERS_BLOCKS } else { BLOCKS };
    (0..blocks).find_map(|block| take_from(block, layout))
}

/// `malloc`, with the reserve behind it.
#[derive(Debug)]
pub struct Allocator;

// SAFETY: memory comes from `System`, and goes back there, or is a part of the reserve that fits
// the layout and is nobody else's until it is freed.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        loop {
            // SAFETY: the caller's contract.
            let memory = Some(unsafe { System.alloc(layout) }).filter(|memory| !memory.is_null());
            match memory.or_else(|| take(layout)) {
                Some(memory) => return memory,
                None if room::wait() => {}
                None => return ptr::null_mut(),
            }
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's contract, and memory outside the reserve came from `System`.
        let grown = block_of(old).is_none().then(|| unsafe { System.realloc(old, layout, bytes) });
        // SAFETY: the caller's contract. The new memory is apart from the old.
        grown.filter(|grown| !grown.is_null()).unwrap_or_else(|| unsafe {
            let new = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, bytes.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        match block_of(memory) {
            Some(block) => give_back(block),
            // SAFETY: the caller's contract, and it came from `System`.
            None => unsafe { System.dealloc(memory, layout) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_gives_each_byte_once_and_is_whole_again_afterwards() {
        let layouts = [(1, 1), (24, 8), (5000, 128), (70_000, 8192)];
        let layouts = layouts.map(|(size, align)| Layout::from_size_align(size, align).unwrap());
        for _ in 0..2 {
            let taken = layouts.iter().cycle().map_while(|&layout| Some((take(layout)?, layout)));
            let mut taken: Vec<_> = taken.collect();
            assert!(taken.len() >= 4 * 3 * BLOCKS && !has_headroom());
            taken.sort_by_key(|entry| entry.0);
            assert!(taken.is_sorted_by(|one, next| one.0.addr() + one.1.size() <= next.0.addr()));
            for (memory, layout) in taken {
                assert_eq!(memory.addr() % layout.align(), 0);
                assert_eq!(block_of(memory.wrapping_add(layout.size() - 1)), block_of(memory));
                give_back(block_of(memory).unwrap());
            }
            assert_eq!(BLOCKS_IN_USE.load(Relaxed), 0);
        }
    }
}
