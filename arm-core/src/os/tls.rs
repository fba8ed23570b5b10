//! A few words for each thread, zero at first. They have no destructor, so they work to the
//! thread's end, and reaching them is safe in a signal handler.

use std::cell::Cell;

pub(crate) use block::get;

#[repr(C)]
struct Block {
    word: Cell<usize>,
    spare: Cell<[u32; 8]>,
}

/// Sets the word that [`get`] reads.
pub(crate) fn set(value: usize) {
    block::with(|block| block.word.set(value));
}

/// Lends this thread's spare words, which are for a library built on this crate.
#[inline]
pub fn with_spare_words<T>(call: impl FnOnce(&Cell<[u32; 8]>) -> T) -> T {
    block::with(|block| call(&block.spare))
}

/// In a shared library `thread_local!` calls `__tls_get_addr`, which is slow and may allocate. The
/// initial-exec model is two loads, and glibc keeps room for it in libraries that are loaded late.
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod block {
    use std::arch::{asm, global_asm};

    use super::Block;

    /// Lends the block its mangled name, so that two versions of this crate can share a program.
    static NAME: u8 = 0;

    global_asm!(
        ".pushsection .tbss,\"awT\",@nobits",
        ".p2align 3",
        ".globl {name}_block",
        ".hidden {name}_block",
        ".type {name}_block,@tls_object",
        ".size {name}_block,{size}",
        "{name}_block: .zero {size}",
        ".popsection",
        name = sym NAME,
        size = const size_of::<Block>(),
    );

    #[inline(always)]
    pub(crate) fn get() -> usize {
        let value;
        // SAFETY: it reads this thread's copy of the block's first word.
        unsafe {
            asm!(
                "mov {value}, qword ptr [rip + {name}_block@GOTTPOFF]",
                "mov {value}, qword ptr fs:[{value}]",
                value = out(reg) value,
                name = sym NAME,
                options(nostack, preserves_flags, readonly),
            );
        }
        value
    }

    #[inline]
    pub(super) fn with<T>(call: impl FnOnce(&Block) -> T) -> T {
        let block: *const Block;
        // SAFETY: it works out the address of this thread's copy, in which zeros are a `Block`.
        call(unsafe {
            asm!(
                "mov {block}, qword ptr fs:[0]",
                "add {block}, qword ptr [rip + {name}_block@GOTTPOFF]",
                block = out(reg) block,
                name = sym NAME,
                options(nostack, readonly),
            );
            &*block
        })
    }
}

#[cfg(not(all(target_arch = "x86_64", target_env = "gnu")))]
mod block {
    use super::{Block, Cell};

    thread_local! {
        static BLOCK: Block = const { Block { word: Cell::new(0), spare: Cell::new([0; _]) } };
    }

    #[inline(always)]
    pub(crate) fn get() -> usize {
        with(|block| block.word.get())
    }

    #[inline(always)]
    pub(super) fn with<T>(call: impl FnOnce(&Block) -> T) -> T {
        BLOCK.with(call)
    }
}
