//! Ends the command with a plain message when memory runs out, where Rust would abort it.

use std::alloc::{GlobalAlloc, Layout, System};

use arm_report::commands::TROUBLE;

const MESSAGE: &[u8] = b"arm-report: out of memory; allow it more, or ask for less with \
    --where, --transaction, --since or fewer keys in --by\n";

pub struct ExitWhenFull;

fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let _ = rustix::io::write(rustix::stdio::stderr(), MESSAGE);
        // Nothing more may run: it could want memory, or print a part of a report.
        signal_hook::low_level::exit(TROUBLE.into());
    }
    memory
}

// SAFETY: every call goes to the system's allocator as it came, and returns what that gave.
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_exit(unsafe { System.realloc(memory, layout, bytes) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(memory, layout) }
    }
}
