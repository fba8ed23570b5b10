//! The server's calls, from dispatch down to the file system.

use super::Returns::{self, NfsStatus, Nothing};
use super::{Layer, Probe};

/// A procedure's result speaks of the RPC, and is the same when the operation failed.
const fn proc(symbol: &'static str, name: &'static str) -> Probe {
    Probe::function(Layer::Operation, "nfsd", symbol, name, Nothing)
}

const fn vfs(symbol: &'static str, name: &'static str, returns: Returns) -> Probe {
    Probe::function(Layer::Vfs, "nfsd", symbol, name, returns)
}

#[rustfmt::skip]
pub(super) const PROCEDURES: &[Probe] = &[
    Probe::function(Layer::Dispatch, "nfsd", "nfsd_dispatch", "nfsd.dispatch", Nothing).was(&["nfsd.dispatch"]),
    proc("nfsd4_proc_compound", "nfsd.proc.compound").was(&["nfsd.proc.compound"]),
    proc("nfsd3_proc_getattr", "nfsd.proc.getattr").was(&["nfsd.proc.getattr"]),
    proc("nfsd3_proc_setattr", "nfsd.proc.setattr").was(&["nfsd.proc.setattr"]),
    proc("nfsd3_proc_lookup", "nfsd.proc.lookup").was(&["nfsd.proc.lookup"]),
    proc("nfsd3_proc_access", "nfsd.proc.access").was(&["nfsd.proc.access"]),
    proc("nfsd3_proc_readlink", "nfsd.proc.readlink").was(&["nfsd.proc.readlink"]),
    proc("nfsd3_proc_read", "nfsd.proc.read").was(&["nfsd.proc.read"]),
    proc("nfsd3_proc_write", "nfsd.proc.write").was(&["nfsd.proc.write"]),
    proc("nfsd3_proc_create", "nfsd.proc.create").was(&["nfsd.proc.create", "nfsd.createv3"]),
    proc("nfsd3_proc_mkdir", "nfsd.proc.mkdir").was(&["nfsd.proc.mkdir"]),
    proc("nfsd3_proc_symlink", "nfsd.proc.symlink").was(&["nfsd.proc.symlink"]),
    proc("nfsd3_proc_mknod", "nfsd.proc.mknod").was(&["nfsd.proc.mknod"]),
    proc("nfsd3_proc_remove", "nfsd.proc.remove").was(&["nfsd.proc.remove"]),
    proc("nfsd3_proc_rmdir", "nfsd.proc.rmdir").was(&["nfsd.proc.rmdir"]),
    proc("nfsd3_proc_rename", "nfsd.proc.rename").was(&["nfsd.proc.rename"]),
    proc("nfsd3_proc_link", "nfsd.proc.link").was(&["nfsd.proc.link"]),
    proc("nfsd3_proc_readdir", "nfsd.proc.readdir").was(&["nfsd.proc.readdir"]),
    proc("nfsd3_proc_readdirplus", "nfsd.proc.readdirplus").was(&["nfsd.proc.readdirplus"]),
    proc("nfsd3_proc_fsstat", "nfsd.proc.fsstat").was(&["nfsd.proc.fsstat"]),
    proc("nfsd3_proc_fsinfo", "nfsd.proc.fsinfo").was(&["nfsd.proc.fsinfo"]),
    proc("nfsd3_proc_pathconf", "nfsd.proc.pathconf").was(&["nfsd.proc.pathconf"]),
    proc("nfsd3_proc_commit", "nfsd.proc.commit").was(&["nfsd.proc.commit"]),
    proc("nfsd3_proc_getacl", "nfsd.proc.getacl"),
    proc("nfsd3_proc_setacl", "nfsd.proc.setacl"),
];

/// Only v3 calls `nfsd_read` and `nfsd_write`, so `nfsd.read` and `nfsd.write` are the functions
/// below them, which move the data for every version.
#[rustfmt::skip]
pub(super) const VFS: &[Probe] = &[
    vfs("nfsd_read", "nfsd.readv3", NfsStatus),
    vfs("nfsd_splice_read", "nfsd.read", NfsStatus).was(&["nfsd.read"]),
    vfs("nfsd_readv", "nfsd.read", NfsStatus).was(&["nfsd.read"]),
    vfs("nfsd_iter_read", "nfsd.read", NfsStatus).was(&["nfsd.read"]),
    vfs("nfsd_write", "nfsd.writev3", NfsStatus),
    vfs("nfsd_vfs_write", "nfsd.write", NfsStatus).was(&["nfsd.write"]),
    vfs("nfsd_file_do_acquire", "nfsd.open", NfsStatus).was(&["nfsd.open"]),
    // An NFS status in older kernels and an errno in newer ones; `nfsd.open` has the outcome.
    vfs("nfsd_open_verified", "nfsd.open_verified", Nothing).was(&["nfsd.open"]),
    vfs("nfsd_file_put", "nfsd.close", Nothing).was(&["nfsd.close"]).detail(),
    vfs("nfsd_commit", "nfsd.commit", NfsStatus).was(&["nfsd.commit"]),
    vfs("nfsd_lookup", "nfsd.lookup", NfsStatus).was(&["nfsd.lookup"]),
    vfs("nfsd_create", "nfsd.create", NfsStatus).was(&["nfsd.create"]),
    vfs("nfsd_unlink", "nfsd.unlink", NfsStatus).was(&["nfsd.unlink"]),
    vfs("nfsd_rename", "nfsd.rename", NfsStatus).was(&["nfsd.rename"]),
    vfs("nfsd_access", "nfsd.access", NfsStatus).was(&["nfsd.access"]),
    vfs("nfsd_setattr", "nfsd.setattr", NfsStatus).was(&["nfsd.setattr"]),
    vfs("nfsd_symlink", "nfsd.symlink", NfsStatus).was(&["nfsd.symlink"]),
    vfs("nfsd_readlink", "nfsd.readlink", NfsStatus).was(&["nfsd.readlink"]),
    vfs("nfsd_link", "nfsd.link", NfsStatus).was(&["nfsd.link"]),
    vfs("nfsd_readdir", "nfsd.readdir", NfsStatus).was(&["nfsd.readdir"]),
    vfs("nfsd_statfs", "nfsd.statfs", NfsStatus).was(&["nfsd.statfs"]),
];
