//! File calls, recorded inside the request that the calling thread is serving.

use std::cell::Cell;
use std::io;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent};

use crate::class::NamedClass;
use crate::tracking::child_ended;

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

impl Owner {
    /// Whether a call that ends at `end_offset` can be this request's.
    #[inline]
    pub(crate) fn makes(&self, operation: Operation, end_offset: Option<u64>) -> bool {
        let is_elsewhere = self.end_offset.zip(end_offset).is_some_and(|(own, end)| own != end);
        self.operations[operation as usize] && !is_elsewhere && raw::is_open(self.request)
    }
}

/// A file call under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    handle: Handle,
    request: Handle,
    operation: Operation,
}

thread_local!(static OWNER: Cell<Option<Owner>> = const { Cell::new(None) });

pub(crate) fn owner() -> Option<Owner> {
    OWNER.get()
}

/// Says whom this thread works for from now on, and gives whom it worked for before.
pub(crate) fn set_owner(owner: Option<Owner>) -> Option<Owner> {
    OWNER.replace(owner)
}

/// Starts a transaction for a file call of `owner`'s.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn begin(owner: Owner, operation: Operation) -> Call {
    static CLASSES: [NamedClass; 3] =
        [NamedClass::new("disk_read"), NamedClass::new("disk_write"), NamedClass::new("disk_sync")];
    let wait = owner.queued_ns.map(|since_ns| {
        set_owner(Some(Owner { queued_ns: None, ..owner }));
        Attribute::Quantity(b"wait_ns", raw::monotonic_ns().saturating_sub(since_ns) as i64)
    });
    let request = owner.request;
    let handle = CLASSES[operation as usize].start(Parent::Open(request), None, wait.as_slice());
    Call { handle, request, operation }
}

/// Stops it, with the bytes that were moved or the error.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn end(Call { handle: call, request, operation }: Call, result: io::Result<usize>) {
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
    child_ended(request, raw::monotonic_ns());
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
