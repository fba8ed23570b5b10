//! The numbers and names of procedures and operations.

use super::call::Procedure;

pub(super) mod v3 {
    pub(crate) const SETATTR: u32 = 2;
    pub(crate) const LOOKUP: u32 = 3;
    pub(crate) const READ: u32 = 6;
    pub(crate) const WRITE: u32 = 7;
}

pub(super) mod v4 {
    pub(crate) const ACCESS: u32 = 3;
    pub(crate) const CLOSE: u32 = 4;
    pub(crate) const COMMIT: u32 = 5;
    pub(crate) const DELEGRETURN: u32 = 8;
    pub(crate) const GETATTR: u32 = 9;
    pub(crate) const GETFH: u32 = 10;
    pub(crate) const LOCK: u32 = 12;
    pub(crate) const LOCKT: u32 = 13;
    pub(crate) const LOCKU: u32 = 14;
    pub(crate) const LOOKUP: u32 = 15;
    pub(crate) const LOOKUPP: u32 = 16;
    pub(crate) const NVERIFY: u32 = 17;
    pub(crate) const OPEN: u32 = 18;
    pub(crate) const OPEN_CONFIRM: u32 = 20;
    pub(crate) const OPEN_DOWNGRADE: u32 = 21;
    pub(crate) const PUTFH: u32 = 22;
    pub(crate) const PUTPUBFH: u32 = 23;
    pub(crate) const PUTROOTFH: u32 = 24;
    pub(crate) const READ: u32 = 25;
    pub(crate) const RENEW: u32 = 30;
    pub(crate) const RESTOREFH: u32 = 31;
    pub(crate) const SAVEFH: u32 = 32;
    pub(crate) const SETATTR: u32 = 34;
    pub(crate) const VERIFY: u32 = 37;
    pub(crate) const WRITE: u32 = 38;
    pub(crate) const SEQUENCE: u32 = 53;
    pub(crate) const READ_PLUS: u32 = 68;
}

/// Version 3's procedures and then version 4's. Each version's last stands for all other numbers.
#[rustfmt::skip]
pub(crate) const PROCEDURES: [&str; 26] = [
    "v3.null", "v3.getattr", "v3.setattr", "v3.lookup", "v3.access", "v3.readlink", "v3.read",
    "v3.write", "v3.create", "v3.mkdir", "v3.symlink", "v3.mknod", "v3.remove", "v3.rmdir",
    "v3.rename", "v3.link", "v3.readdir", "v3.readdirplus", "v3.fsstat", "v3.fsinfo", "v3.pathconf",
    "v3.commit", "v3.unknown",
    "v4.null", "v4.compound", "v4.unknown",
];
const FIRST_OF_V4: u32 = 23;

/// Its place in [`PROCEDURES`].
pub(crate) fn procedure_index(procedure: Procedure) -> usize {
    match procedure {
        Procedure::V3(number) => number.min(FIRST_OF_V4 - 1) as usize,
        Procedure::V4(number) => (FIRST_OF_V4 + number.min(2)) as usize,
    }
}

/// From `ACCESS` on.
#[rustfmt::skip]
const OPERATIONS: [&str; 73] = [
    "access", "close", "commit", "create", "delegpurge", "delegreturn", "getattr", "getfh", "link",
    "lock", "lockt", "locku", "lookup", "lookupp", "nverify", "open", "openattr", "open_confirm",
    "open_downgrade", "putfh", "putpubfh", "putrootfh", "read", "readdir", "readlink", "remove",
    "rename", "renew", "restorefh", "savefh", "secinfo", "setattr", "setclientid",
    "setclientid_confirm", "verify", "write", "release_lockowner", "backchannel_ctl",
    "bind_conn_to_session", "exchange_id", "create_session", "destroy_session", "free_stateid",
    "get_dir_delegation", "getdeviceinfo", "getdevicelist", "layoutcommit", "layoutget",
    "layoutreturn", "secinfo_no_name", "sequence", "set_ssv", "test_stateid", "want_delegation",
    "destroy_clientid", "reclaim_complete", "allocate", "copy", "copy_notify", "deallocate",
    "io_advise", "layouterror", "layoutstats", "offload_cancel", "offload_status", "read_plus",
    "seek", "write_same", "clone", "getxattr", "setxattr", "listxattrs", "removexattr",
];

pub(crate) fn operation(number: u32) -> &'static str {
    OPERATIONS.get(number.wrapping_sub(v4::ACCESS) as usize).unwrap_or(&"unknown")
}
