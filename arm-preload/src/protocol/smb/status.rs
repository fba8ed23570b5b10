//! NT statuses: which are failures, and what they are called.

use arm_core::Status;

use super::names::{Word, word};

pub(super) const PENDING: u32 = 0x103;
const NO_SUCH_FILE: u32 = 0xc000_000f;
const END_OF_FILE: u32 = 0xc000_0011;
const MORE_PROCESSING_REQUIRED: u32 = 0xc000_0016;
const BUFFER_TOO_SMALL: u32 = 0xc000_0023;
const CANCELLED: u32 = 0xc000_0120;
const FS_DRIVER_REQUIRED: u32 = 0xc000_019c;
const NOT_FOUND: u32 = 0xc000_0225;
const PATH_NOT_COVERED: u32 = 0xc000_0257;

/// What was asked, where that makes an error an ordinary answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    /// Clients ask at every connect, and most servers have no DFS.
    DfsReferral,
    /// A search that finds nothing.
    Search,
    Other,
}

pub(crate) fn judge(status: u32, question: Question) -> Status {
    match (status, question) {
        // The top two bits are both set only in errors.
        (..0xc000_0000, _)
        | (END_OF_FILE | MORE_PROCESSING_REQUIRED | BUFFER_TOO_SMALL | PATH_NOT_COVERED, _)
        | (NOT_FOUND | FS_DRIVER_REQUIRED, Question::DfsReferral)
        | (NO_SUCH_FILE, Question::Search) => Status::Good,
        (CANCELLED, _) => Status::Aborted,
        _ => Status::Failed,
    }
}

/// The low 16 bits of the commoner errors.
#[rustfmt::skip]
const NAMES: [(u16, &str); 40] = [
    (0x001, "UNSUCCESSFUL"), (0x002, "NOT_IMPLEMENTED"), (0x003, "INVALID_INFO_CLASS"),
    (0x004, "INFO_LENGTH_MISMATCH"), (0x008, "INVALID_HANDLE"), (0x00d, "INVALID_PARAMETER"),
    (0x00f, "NO_SUCH_FILE"), (0x010, "INVALID_DEVICE_REQUEST"), (0x017, "NO_MEMORY"),
    (0x022, "ACCESS_DENIED"), (0x033, "OBJECT_NAME_INVALID"), (0x034, "OBJECT_NAME_NOT_FOUND"),
    (0x035, "OBJECT_NAME_COLLISION"), (0x03a, "OBJECT_PATH_NOT_FOUND"), (0x043, "SHARING_VIOLATION"),
    (0x044, "QUOTA_EXCEEDED"), (0x054, "FILE_LOCK_CONFLICT"), (0x055, "LOCK_NOT_GRANTED"),
    (0x056, "DELETE_PENDING"), (0x064, "NO_SUCH_USER"), (0x06d, "LOGON_FAILURE"),
    (0x071, "PASSWORD_EXPIRED"), (0x072, "ACCOUNT_DISABLED"), (0x07f, "DISK_FULL"),
    (0x09a, "INSUFFICIENT_RESOURCES"), (0x0ba, "FILE_IS_A_DIRECTORY"), (0x0bb, "NOT_SUPPORTED"),
    (0x0c9, "NETWORK_NAME_DELETED"), (0x0cc, "BAD_NETWORK_NAME"), (0x101, "DIRECTORY_NOT_EMPTY"),
    (0x103, "NOT_A_DIRECTORY"), (0x120, "CANCELLED"), (0x128, "FILE_CLOSED"), (0x185, "IO_DEVICE_ERROR"),
    (0x203, "USER_SESSION_DELETED"), (0x225, "NOT_FOUND"), (0x234, "ACCOUNT_LOCKED_OUT"),
    (0x35c, "NETWORK_SESSION_EXPIRED"), (0x07e, "RANGE_NOT_LOCKED"), (0x1a1, "INVALID_LOCK_RANGE"),
];

/// As Samba's own tools print it, or as a number.
#[cold]
#[inline(never)]
pub(crate) fn name(status: u32) -> Word {
    match NAMES.iter().find(|entry| 0xc000_0000 | u32::from(entry.0) == status) {
        Some((_, name)) => word(format_args!("NT_STATUS_{name}")),
        None => word(format_args!("{status:#010x}")),
    }
}
