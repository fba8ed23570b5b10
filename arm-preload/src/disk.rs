//! File calls, recorded inside the request that the calling thread is serving.

use std::cell::Cell;
use std::io;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Start};

use crate::class::LazyClass;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Read,
    Write,
    Sync,
}

/// A request, and which file calls are its own and not the server's housekeeping.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner {
    pub(crate) request: Handle,
    /// Whether reads, writes and syncs count.
    pub(crate) operations: [bool; 3],
    /// Where a read or write must end to be the request's, if that is known.
    pub(crate) end_offset: Option<u64>,
    /// When the work was handed to a pool of threads.
    pub(crate) queued_ns: Option<u64>,
}

thread_local!(static OWNER: Cell<Option<Owner>> = const { Cell::new(None) });

pub(crate) fn owner() -> Option<Owner> {
    OWNER.get()
}

/// Says whom this thread works for from now on, and gives whom it worked for before.
pub(crate) fn set_owner(owner: Option<Owner>) -> Option<Owner> {
    OWNER.replace(owner)
}

/// Starts a transaction for a file call that ends at `end_offset`, if it is a request's.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn begin(operation: Operation, end_offset: Option<u64>) -> Option<Handle> {
    const NAMES: [&str; 3] = ["disk_read", "disk_write", "disk_sync"];
    static CLASSES: [LazyClass; 3] = [const { LazyClass::new() }; 3];
    let owner = owner().filter(|owner| {
        let is_elsewhere = owner.end_offset.zip(end_offset).is_some_and(|(own, end)| own != end);
        owner.operations[operation as usize] && !is_elsewhere && raw::is_open(owner.request)
    })?;
    set_owner(Some(Owner { queued_ns: None, ..owner }));
    let waited =
        |since| Attribute::Quantity(b"wait_ns", raw::monotonic_ns().saturating_sub(since) as i64);
    let wait = owner.queued_ns.map(waited);
    let start = Start {
        parent: Parent::Open(owner.request),
        attributes: wait.as_slice(),
        ..Start::default()
    };
    Some(CLASSES[operation as usize].start(|| NAMES[operation as usize].into(), &start))
}

/// Stops it, with the bytes that were moved or the error.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn end(call: Handle, operation: Operation, result: io::Result<usize>) {
    match result {
        Ok(_) if operation == Operation::Sync => raw::stop(call, Status::Good),
        Ok(bytes) => {
            raw::stop_with(call, Status::Good, None, &[Attribute::Quantity(b"bytes", bytes as i64)])
        }
        Err(error) => {
            let error = error_name(error.raw_os_error().unwrap_or(0));
            raw::stop_with(
                call,
                Status::Failed,
                None,
                &[Attribute::Label(b"error", error.as_bytes())],
            )
        }
    };
}

/// As `arm-nfstrace` spells it. The C library's text would depend on the server's locale.
#[cold]
fn error_name(errno: i32) -> String {
    macro_rules! named {
        ($($name:ident)*) => {
            match errno {
                $(libc::$name => stringify!($name).into(),)*
                _ => format!("errno {errno}"),
            }
        };
    }
    named!(
        EACCES EAGAIN EBADF EDQUOT EFBIG EINTR EINVAL EIO EISDIR ENOMEM ENOSPC ENOTCONN EOVERFLOW
        EPERM EROFS ESPIPE ESTALE ETIMEDOUT
    )
}
