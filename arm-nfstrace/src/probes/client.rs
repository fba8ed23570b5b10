//! The client's calls, from the system call down to the procedure.

use super::Returns::{self, Bytes, Errno, Nothing, Pointer};
use super::{Hook, Layer, Probe};

const fn syscall(symbol: &'static str, name: &'static str, returns: Returns) -> Probe {
    let probe = Probe::function(Layer::Syscall, "", symbol, name, returns);
    Probe { hook: Hook::Syscall, ..probe.not_only_nfs() }
}

const fn fop(
    module: &'static str,
    symbol: &'static str,
    name: &'static str,
    returns: Returns,
) -> Probe {
    Probe::function(Layer::File, module, symbol, name, returns)
}

const fn iop(symbol: &'static str, name: &'static str) -> Probe {
    Probe { hook: Hook::Tracepoints, ..fop("nfs", symbol, name, Errno) }
}

const fn aop(
    module: &'static str,
    symbol: &'static str,
    name: &'static str,
    returns: Returns,
) -> Probe {
    Probe::function(Layer::AddressSpace, module, symbol, name, returns)
}

const fn proc(
    module: &'static str,
    symbol: &'static str,
    name: &'static str,
    returns: Returns,
) -> Probe {
    Probe::function(Layer::Procedure, module, symbol, name, returns)
}

#[rustfmt::skip]
pub(super) const SYSCALLS: &[Probe] = &[
    syscall("read", "syscall.read", Bytes),
    syscall("write", "syscall.write", Bytes),
    syscall("pread64", "syscall.pread", Bytes),
    syscall("pwrite64", "syscall.pwrite", Bytes),
    syscall("readv", "syscall.readv", Bytes),
    syscall("writev", "syscall.writev", Bytes),
    syscall("preadv", "syscall.preadv", Bytes),
    syscall("pwritev", "syscall.pwritev", Bytes),
    syscall("preadv2", "syscall.preadv2", Bytes),
    syscall("pwritev2", "syscall.pwritev2", Bytes),
    syscall("sendfile64", "syscall.sendfile", Bytes),
    syscall("copy_file_range", "syscall.copy_file_range", Bytes),
    syscall("open", "syscall.open", Errno),
    syscall("openat", "syscall.openat", Errno),
    syscall("close", "syscall.close", Errno),
    syscall("fsync", "syscall.fsync", Errno),
    syscall("fdatasync", "syscall.fdatasync", Errno),
    syscall("sync", "syscall.sync", Errno).was(&["sys_sync"]),
    syscall("syncfs", "syscall.syncfs", Errno),
    syscall("msync", "syscall.msync", Errno),
    syscall("lseek", "syscall.lseek", Pointer),
    syscall("newstat", "syscall.stat", Errno),
    syscall("newlstat", "syscall.lstat", Errno),
    syscall("newfstat", "syscall.fstat", Errno),
    syscall("newfstatat", "syscall.fstatat", Errno),
    syscall("statx", "syscall.statx", Errno),
    syscall("statfs", "syscall.statfs", Errno),
    syscall("access", "syscall.access", Errno),
    syscall("faccessat", "syscall.faccessat", Errno),
    syscall("faccessat2", "syscall.faccessat2", Errno),
    syscall("mkdir", "syscall.mkdir", Errno),
    syscall("mkdirat", "syscall.mkdirat", Errno),
    syscall("rmdir", "syscall.rmdir", Errno),
    syscall("rename", "syscall.rename", Errno),
    syscall("renameat", "syscall.renameat", Errno),
    syscall("renameat2", "syscall.renameat2", Errno),
    syscall("unlink", "syscall.unlink", Errno),
    syscall("unlinkat", "syscall.unlinkat", Errno),
    syscall("link", "syscall.link", Errno),
    syscall("linkat", "syscall.linkat", Errno),
    syscall("symlink", "syscall.symlink", Errno),
    syscall("symlinkat", "syscall.symlinkat", Errno),
    syscall("readlink", "syscall.readlink", Errno),
    syscall("readlinkat", "syscall.readlinkat", Errno),
    syscall("getdents64", "syscall.getdents", Errno),
    syscall("truncate", "syscall.truncate", Errno),
    syscall("ftruncate", "syscall.ftruncate", Errno),
    syscall("fchmod", "syscall.fchmod", Errno),
    syscall("fchmodat", "syscall.fchmodat", Errno),
    syscall("fchown", "syscall.fchown", Errno),
    syscall("fchownat", "syscall.fchownat", Errno),
    syscall("utimensat", "syscall.utimensat", Errno),
    syscall("fcntl", "syscall.fcntl", Errno),
    syscall("flock", "syscall.flock", Errno),
];

#[rustfmt::skip]
pub(super) const FILES: &[Probe] = &[
    fop("nfs", "nfs_file_read", "nfs.fop.read", Bytes).was(&["nfs.fop.read", "nfs.fop.aio_read", "do_sync_read"]),
    fop("nfs", "nfs_file_write", "nfs.fop.write", Bytes).was(&["nfs.fop.write", "nfs.fop.aio_write", "do_sync_write"]),
    fop("nfs", "nfs_file_llseek", "nfs.fop.llseek", Pointer).was(&["nfs.fop.llseek"]),
    fop("nfsv4", "nfs4_file_llseek", "nfs.fop.llseek_v4", Pointer).was(&["nfs.fop.llseek"]),
    fop("nfs", "nfs_file_open", "nfs.fop.open", Errno).was(&["nfs.fop.open"]),
    fop("nfsv4", "nfs4_file_open", "nfs.fop.open", Errno).was(&["nfs.fop.open"]),
    fop("nfs", "nfs_file_flush", "nfs.fop.flush", Errno).was(&["nfs.fop.flush"]),
    fop("nfsv4", "nfs4_file_flush", "nfs.fop.flush", Errno).was(&["nfs.fop.flush"]),
    fop("nfs", "nfs_file_release", "nfs.fop.release", Errno).was(&["nfs.fop.release"]),
    fop("nfs", "nfs_file_fsync", "nfs.fop.fsync", Errno).was(&["nfs.fop.fsync", "nfs_fsync"]),
    fop("nfs", "nfs_file_mmap", "nfs.fop.mmap", Errno).was(&["nfs.fop.mmap"]),
    fop("nfs", "nfs_file_mmap_prepare", "nfs.fop.mmap", Errno).was(&["nfs.fop.mmap"]),
    fop("nfs", "nfs_lock", "nfs.fop.lock", Errno).was(&["nfs.fop.lock"]),
    fop("nfs", "nfs_flock", "nfs.fop.flock", Errno).was(&["nfs_flock"]),
    fop("nfs", "nfs_check_flags", "nfs.fop.check_flags", Errno).was(&["nfs.fop.check_flags"]),
    fop("nfs", "nfs_file_splice_read", "nfs.fop.sendfile", Bytes).was(&["nfs.fop.sendfile", "nfs_file_sendfile"]),
    fop("", "generic_file_splice_read", "nfs.fop.sendfile", Bytes).was(&["nfs.fop.sendfile", "nfs_file_sendfile"]).not_only_nfs(),
    fop("nfs", "nfs_opendir", "nfs.fop.opendir", Errno).was(&["nfs_opendir"]),
    fop("nfs", "nfs_readdir", "nfs.fop.readdir", Errno).was(&["nfs_readdir"]),
    fop("nfs", "nfs_closedir", "nfs.fop.closedir", Errno).was(&["nfs_release"]),
    fop("nfs", "nfs_llseek_dir", "nfs.fop.llseek_dir", Pointer).was(&["nfs_llseek_dir"]),
    fop("nfs", "nfs_fsync_dir", "nfs.fop.fsync_dir", Errno).was(&["nfs_fsync_dir"]),
    fop("", "generic_read_dir", "nfs.fop.read_dir", Bytes).was(&["generic_read_dir"]).not_only_nfs(),
    // Not `nfs_lookup_revalidate`, whose entries and exits do not match.
    iop("nfs_lookup", "nfs.iop.lookup").was(&["nfs_dentry_operations", "nfs3_dir_inode_operations"]),
    iop("nfs_atomic_open", "nfs.iop.atomic_open"),
    iop("nfs_create", "nfs.iop.create"),
    iop("nfs_mknod", "nfs.iop.mknod"),
    iop("nfs_mkdir", "nfs.iop.mkdir"),
    iop("nfs_rmdir", "nfs.iop.rmdir"),
    iop("nfs_unlink", "nfs.iop.unlink"),
    iop("nfs_rename", "nfs.iop.rename").was(&["nfs.proc.rename", "nfs3_proc_rename"]),
    iop("nfs_link", "nfs.iop.link"),
    iop("nfs_symlink", "nfs.iop.symlink"),
    iop("nfs_setattr", "nfs.iop.setattr").was(&["nfs3_file_inode_operations"]),
];

#[rustfmt::skip]
pub(super) const ADDRESS_SPACE: &[Probe] = &[
    aop("nfs", "nfs_read_folio", "nfs.aop.read_folio", Errno).was(&["nfs.aop.readpage"]),
    aop("nfs", "nfs_readahead", "nfs.aop.readahead", Nothing).was(&["nfs.aop.readpages"]),
    aop("nfs", "nfs_writepage", "nfs.aop.writepage", Errno).was(&["nfs.aop.writepage"]).detail(),
    aop("nfs", "nfs_writepages", "nfs.aop.writepages", Errno).was(&["nfs.aop.writepages"]),
    aop("nfs", "nfs_write_begin", "nfs.aop.write_begin", Errno).was(&["nfs.aop.prepare_write"]).detail(),
    aop("nfs", "nfs_write_end", "nfs.aop.write_end", Errno).was(&["nfs.aop.commit_write"]).detail(),
    aop("nfs", "nfs_invalidate_folio", "nfs.aop.invalidate_folio", Nothing).was(&["nfs_invalidate_page"]).detail(),
    aop("nfs", "nfs_release_folio", "nfs.aop.release_folio", Nothing).was(&["nfs.aop.release_page"]).detail(),
    aop("nfs", "nfs_file_direct_read", "nfs.aop.direct_read", Bytes).was(&["nfs_direct_IO"]),
    aop("nfs", "nfs_file_direct_write", "nfs.aop.direct_write", Bytes).was(&["nfs_direct_IO"]),
    aop("", "filemap_dirty_folio", "nfs.aop.dirty_folio", Nothing).was(&["nfs.aop.set_page_dirty", "__set_page_dirty_nobuffers"]).not_only_nfs(),
];

#[rustfmt::skip]
pub(super) const PROCEDURES: &[Probe] = &[
    proc("nfsv3", "nfs3_proc_getattr", "nfs.proc.getattr", Errno).was(&["nfs.proc.getattr"]),
    proc("nfsv4", "nfs4_proc_getattr", "nfs.proc.getattr", Errno).was(&["nfs.proc.getattr"]),
    proc("nfsv3", "nfs3_proc_setattr", "nfs.proc.setattr", Errno).was(&["nfs.proc.setattr"]),
    proc("nfsv4", "nfs4_proc_setattr", "nfs.proc.setattr", Errno).was(&["nfs.proc.setattr"]),
    proc("nfsv3", "nfs3_proc_lookup", "nfs.proc.lookup", Errno).was(&["nfs.proc.lookup"]),
    proc("nfsv4", "nfs4_proc_lookup", "nfs.proc.lookup", Errno).was(&["nfs.proc.lookup"]),
    proc("nfsv3", "nfs3_proc_access", "nfs.proc.access", Errno).was(&["nfs.proc.access"]),
    proc("nfsv4", "nfs4_proc_access", "nfs.proc.access", Errno).was(&["nfs.proc.access"]),
    proc("nfsv3", "nfs3_proc_readlink", "nfs.proc.readlink", Errno).was(&["nfs.proc.readlink"]),
    proc("nfsv4", "nfs4_proc_readlink", "nfs.proc.readlink", Errno).was(&["nfs.proc.readlink"]),
    proc("nfsv3", "nfs3_proc_create", "nfs.proc.create", Errno).was(&["nfs.proc.create"]),
    proc("nfsv4", "nfs4_proc_create", "nfs.proc.create", Errno).was(&["nfs.proc.create"]),
    proc("nfsv3", "nfs3_proc_remove", "nfs.proc.remove", Errno).was(&["nfs.proc.remove"]),
    proc("nfsv4", "nfs4_proc_remove", "nfs.proc.remove", Errno).was(&["nfs.proc.remove"]),
    proc("nfsv3", "nfs3_proc_link", "nfs.proc.link", Errno).was(&["nfs.proc.link"]),
    proc("nfsv4", "nfs4_proc_link", "nfs.proc.link", Errno).was(&["nfs.proc.link"]),
    proc("nfsv3", "nfs3_proc_symlink", "nfs.proc.symlink", Errno).was(&["nfs.proc.symlink"]),
    proc("nfsv4", "nfs4_proc_symlink", "nfs.proc.symlink", Errno).was(&["nfs.proc.symlink"]),
    proc("nfsv3", "nfs3_proc_mkdir", "nfs.proc.mkdir", Errno).was(&["nfs.proc.mkdir"]),
    proc("nfsv4", "nfs4_proc_mkdir", "nfs.proc.mkdir", Errno).was(&["nfs.proc.mkdir"]),
    proc("nfsv3", "nfs3_proc_rmdir", "nfs.proc.rmdir", Errno).was(&["nfs.proc.rmdir"]),
    proc("nfsv4", "nfs4_proc_rmdir", "nfs.proc.rmdir", Errno).was(&["nfs.proc.rmdir"]),
    proc("nfsv3", "nfs3_proc_readdir", "nfs.proc.readdir", Errno).was(&["nfs.proc.readdir"]),
    proc("nfsv4", "nfs4_proc_readdir", "nfs.proc.readdir", Errno).was(&["nfs.proc.readdir"]),
    proc("nfsv3", "nfs3_proc_mknod", "nfs.proc.mknod", Errno).was(&["nfs.proc.mknod"]),
    proc("nfsv4", "nfs4_proc_mknod", "nfs.proc.mknod", Errno).was(&["nfs.proc.mknod"]),
    proc("nfsv3", "nfs3_proc_statfs", "nfs.proc.statfs", Errno).was(&["nfs.proc.statfs"]),
    proc("nfsv4", "nfs4_proc_statfs", "nfs.proc.statfs", Errno).was(&["nfs.proc.statfs"]),
    proc("nfsv3", "nfs3_proc_fsinfo", "nfs.proc.fsinfo", Errno).was(&["nfs.proc.fsinfo"]),
    proc("nfsv4", "nfs4_proc_fsinfo", "nfs.proc.fsinfo", Errno).was(&["nfs.proc.fsinfo"]),
    proc("nfsv3", "nfs3_proc_pathconf", "nfs.proc.pathconf", Errno).was(&["nfs.proc.pathconf"]),
    proc("nfsv4", "nfs4_proc_pathconf", "nfs.proc.pathconf", Errno).was(&["nfs.proc.pathconf"]),
    proc("nfsv3", "nfs3_proc_get_root", "nfs.proc.get_root", Errno).was(&["nfs.proc.get_root"]),
    proc("nfsv4", "nfs4_proc_get_root", "nfs.proc.get_root", Errno).was(&["nfs.proc.get_root"]),
    proc("nfsv3", "nfs3_proc_lock", "nfs.proc.lock", Errno).was(&["nfs.proc.lock"]),
    proc("nfsv4", "nfs4_proc_lock", "nfs.proc.lock", Errno).was(&["nfs.proc.lock"]),
    proc("nfsv4", "nfs4_atomic_open", "nfs.proc.atomic_open", Pointer).was(&["nfs.proc.create"]),
    proc("nfs", "nfs_open", "nfs.proc.open", Errno).was(&["nfs.proc.open"]),
    proc("nfs", "nfs_file_clear_open_context", "nfs.proc.release", Nothing).was(&["nfs.proc.release"]),
    proc("nfsv4", "nfs4_handle_exception", "nfs.proc.handle_exception", Errno).was(&["nfs.proc4.handle_exception"]).detail(),
    proc("nfsv4", "nfs4_async_handle_exception", "nfs.proc.handle_exception", Errno).was(&["nfs.proc4.handle_exception"]).detail(),
    proc("nfsv3", "nfs3_proc_read_setup", "nfs.proc.read_setup", Nothing).was(&["nfs.proc.read_setup"]).detail(),
    proc("nfsv3", "nfs3_read_done", "nfs.proc.read_done", Errno).was(&["nfs.proc.read_done"]).detail(),
    proc("nfsv4", "nfs4_proc_read_setup", "nfs.proc.read_setup", Nothing).was(&["nfs.proc.read_setup"]).detail(),
    proc("nfsv4", "nfs4_read_done", "nfs.proc.read_done", Errno).was(&["nfs.proc.read_done"]).detail(),
    proc("nfsv3", "nfs3_proc_write_setup", "nfs.proc.write_setup", Nothing).was(&["nfs.proc.write_setup"]).detail(),
    proc("nfsv3", "nfs3_write_done", "nfs.proc.write_done", Errno).was(&["nfs.proc.write_done"]).detail(),
    proc("nfsv4", "nfs4_proc_write_setup", "nfs.proc.write_setup", Nothing).was(&["nfs.proc.write_setup"]).detail(),
    proc("nfsv4", "nfs4_write_done", "nfs.proc.write_done", Errno).was(&["nfs.proc.write_done"]).detail(),
    proc("nfsv3", "nfs3_proc_commit_setup", "nfs.proc.commit_setup", Nothing).was(&["nfs.proc.commit_setup"]).detail(),
    proc("nfsv3", "nfs3_commit_done", "nfs.proc.commit_done", Errno).was(&["nfs.proc.commit_done"]).detail(),
    proc("nfsv4", "nfs4_proc_commit_setup", "nfs.proc.commit_setup", Nothing).was(&["nfs.proc.commit_setup"]).detail(),
    proc("nfsv4", "nfs4_commit_done", "nfs.proc.commit_done", Errno).was(&["nfs.proc.commit_done"]).detail(),
    proc("nfsv3", "nfs3_proc_unlink_setup", "nfs.proc.unlink_setup", Nothing).was(&["nfs3_proc_unlink_setup"]).detail(),
    proc("nfsv3", "nfs3_proc_unlink_done", "nfs.proc.unlink_done", Nothing).was(&["nfs3_proc_unlink_done"]).detail(),
    proc("nfsv3", "nfs3_decode_dirent", "nfs.proc.decode_dirent", Nothing).was(&["nfs3_decode_dirent"]).detail(),
    proc("", "forget_all_cached_acls", "nfs.proc.forget_cached_acls", Nothing).was(&["nfs3_forget_cached_acls"]).not_only_nfs(),
];
