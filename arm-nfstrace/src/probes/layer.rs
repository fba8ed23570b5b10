//! The layers that a request passes through.

use clap::ValueEnum;

/// The end of the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Side {
    /// The kernel's NFS client
    Client,
    /// The kernel's NFS server
    Server,
}

/// One layer of the client or the server, in the order that a request passes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum)]
pub enum Layer {
    /// Client: system calls (syscall.*)
    Syscall,
    /// Client: file, directory and name operations (nfs.fop.*, nfs.iop.*)
    #[value(name = "fop")]
    File,
    /// Client: address-space operations (nfs.aop.*)
    #[value(name = "aop")]
    AddressSpace,
    /// Client: procedures (nfs.proc.*)
    #[value(name = "proc")]
    Procedure,
    /// Client: RPCs (nfs.v3.*, nfs.v4.*)
    Rpc,
    /// Server: requests, with their wait for a thread (nfsd.v3.*, nfsd.v4.*)
    Request,
    /// Server: dispatch (nfsd.dispatch)
    Dispatch,
    /// Server: procedures and v4 operations (nfsd.proc.*, nfsd.op.*)
    #[value(name = "op")]
    Operation,
    /// Server: the file system (nfsd.read, nfsd.lookup, ...)
    Vfs,
}

impl Layer {
    /// The side that has this layer.
    pub(crate) fn side(self) -> Side {
        if self <= Self::Rpc { Side::Client } else { Side::Server }
    }
}
