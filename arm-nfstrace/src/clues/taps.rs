//! The places where a recording reads the kernel's structures, and what it reads there.
//!
//! A fetch that meets a bad pointer leaves any bytes in its field. So wherever a pointer on the way
//! may be null or an error, that pointer is fetched too.

use std::fmt::Write;

use super::fetch::Function;
use crate::probes::{Edge, Probe, Side};

/// The most names of a path that are fetched. The kernel's limit on an argument allows no more.
pub(super) const MOST_NAMES: usize = 7;

/// What a tap's event says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// An RPC's credentials are encoded.
    Credentials,
    /// A mount is listed in `mountinfo`.
    Listed,
    /// An RPC client is gone, and its number is free.
    Freed,
    /// The client is about to send SETATTR.
    ClientSetattr,
    /// A call on an open file begins. This is read by that call's own probe.
    OpenFile,
    /// A name operation is about to begin.
    Entry(&'static Probe),
    /// A request is dispatched.
    Sender,
    /// A file handle's export was looked up.
    Export,
    /// The server sets attributes.
    ServerSetattr,
    /// A reply is complete, and not yet sealed.
    Reply,
    /// A file handle is checked.
    Handle,
    /// A file handle is made for a name.
    Found,
    /// A folder is listed.
    Listing,
    /// A name is removed or renamed.
    Leaf,
}

/// A kprobe that is no transaction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tap {
    pub(crate) module: &'static str,
    pub(crate) function: &'static str,
    pub(crate) reading: Reading,
}

const fn tap(module: &'static str, function: &'static str, reading: Reading) -> Tap {
    Tap { module, function, reading }
}

/// Each is called from another file or through a table, so no compiler inlines it.
pub(crate) const TAPS: &[Tap] = &[
    tap("sunrpc", "rpcauth_marshcred", Reading::Credentials),
    tap("nfs", "nfs_show_devname", Reading::Listed),
    tap("nfsv3", "nfs3_proc_setattr", Reading::ClientSetattr),
    tap("nfsv4", "nfs4_proc_setattr", Reading::ClientSetattr),
    tap("nfsd", "nfsd_dispatch", Reading::Sender),
    tap("nfsd", "rqst_exp_find", Reading::Export),
    tap("nfsd", "nfsd_setattr", Reading::ServerSetattr),
    tap("sunrpc", "svc_authorise", Reading::Reply),
    tap("nfsd", "nfsd_permission", Reading::Handle),
    tap("nfsd", "fh_compose", Reading::Found),
    tap("nfsd", "nfsd_readdir", Reading::Listing),
    tap("nfsd", "nfsd_unlink", Reading::Leaf),
    tap("nfsd", "nfsd_rename", Reading::Leaf),
];

impl Tap {
    pub(crate) fn event(&self) -> String {
        format!("{}_tap", self.function)
    }

    pub(crate) fn edge(&self) -> Edge {
        if self.reading == Reading::Export { Edge::Exit } else { Edge::Enter }
    }
}

impl Reading {
    pub(crate) fn side(self) -> Side {
        match self {
            Self::Credentials | Self::Listed | Self::Freed | Self::ClientSetattr => Side::Client,
            Self::OpenFile | Self::Entry(_) => Side::Client,
            _ => Side::Server,
        }
    }

    pub(crate) fn is_for_names(self) -> bool {
        matches!(self, Self::Entry(_) | Self::Handle | Self::Found | Self::Listing | Self::Leaf)
    }

    /// What the log lacks without it.
    pub(crate) fn purpose(self) -> &'static str {
        match self {
            Self::Credentials | Self::Sender => "user",
            Self::Listed | Self::Freed | Self::OpenFile => "mount",
            Self::ClientSetattr | Self::ServerSetattr => "action",
            Self::Export => "export",
            Self::Reply => "error",
            Self::Entry(_) | Self::Handle | Self::Found | Self::Listing | Self::Leaf => "file",
        }
    }

    /// The paths of its numbers. One that begins with a dot continues from an open file.
    fn numbers(self) -> &'static [&'static str] {
        match self {
            Self::Credentials => &[
                "rpc_task.tk_pid",
                "rpc_task.tk_client.cl_clid",
                "rpc_task.tk_rqstp.rq_cred.cr_cred",
                "rpc_task.tk_rqstp.rq_cred.cr_cred.fsuid.val",
            ],
            Self::Listed => &[
                "dentry",
                "dentry.d_sb.s_dev",
                "dentry.d_sb.s_fs_info.(nfs_server).client.cl_clid",
                "dentry.d_sb.s_fs_info.(nfs_server).client_acl",
                "dentry.d_sb.s_fs_info.(nfs_server).client_acl.cl_clid",
            ],
            Self::ClientSetattr => &["iattr.ia_valid"],
            Self::OpenFile => &[
                ".f_cred.fsuid.val",
                ".f_path.mnt.<mount:mnt.mnt_id",
                ".f_path.mnt.mnt_root",
                ".f_inode.i_sb.s_dev",
            ],
            Self::Sender => &["svc_rqst.rq_cred.cr_flavor", "svc_rqst.rq_cred.cr_uid.val"],
            Self::Export => &[
                "@return",
                "@return.ex_flags",
                "@return.ex_path.mnt.<mount:mnt.mnt_id",
                "@return.ex_path.mnt.mnt_root",
                "@return.ex_path.dentry",
                "@return.ex_path.dentry.d_inode.i_ino",
            ],
            Self::ServerSetattr => &["nfsd_attrs.na_iattr.ia_valid"],
            Self::Reply => &["svc_rqst.rq_res.head.iov_len"],
            Self::Handle | Self::Found => &["svc_export.ex_flags", "svc_export.ex_path.dentry"],
            Self::Leaf => &["@flen"],
            Self::Freed | Self::Entry(_) | Self::Listing => &[],
        }
    }

    /// The path and form of its bytes.
    fn bytes(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Export => Some(("@return.ex_path.dentry.d_name.name", "string")),
            Self::Reply => Some(("svc_rqst.rq_res.head.iov_base", "x32[7]")),
            // The name has no end of its own: what follows it is the rest of the request.
            Self::Leaf => Some(("@fname", "x32[64]")),
            _ => None,
        }
    }

    /// The path of the entry whose name, and whose folders' names, it has.
    fn entry(self) -> Option<&'static str> {
        match self {
            Self::OpenFile => Some(".f_path.dentry"),
            Self::Entry(_) | Self::Handle | Self::Found => Some("dentry"),
            _ => None,
        }
    }

    /// The kprobe's arguments: the numbers `n0`…, `bytes`, and from the entry upwards each
    /// `entry0`… with its `name0`…. `None` if this kernel's structures lack one.
    pub(super) fn arguments(self, function: &Function<'_>, with_names: bool) -> Option<String> {
        let mut files = ["file", "kiocb.ki_filp", "vm_area_desc.file"].into_iter();
        let file = files.find(|path| function.number(path).is_some());
        let whole =
            |path: &str| Some([if path.starts_with('.') { file? } else { "" }, path].concat());
        let mut text = String::new();
        for (index, path) in self.numbers().iter().enumerate() {
            write!(text, " n{index}={}", function.number(&whole(path)?)?).ok()?;
        }
        if let Some((path, form)) = self.bytes() {
            write!(text, " bytes={}", function.pointee(path, form)?).ok()?;
        }
        let Some(entry) = self.entry().filter(|_| with_names) else { return Some(text) };
        let mut entry = whole(entry)?;
        for level in 0..=MOST_NAMES {
            write!(text, " entry{level}={}", function.number(&entry)?).ok()?;
            match function.pointee(&format!("{entry}.d_name.name"), "string") {
                Some(name) if level < MOST_NAMES => write!(text, " name{level}={name}").ok()?,
                _ => return (level > 0).then_some(text),
            }
            entry += ".d_parent";
        }
        None
    }
}
