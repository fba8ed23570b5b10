//! Why a transaction did not end well, and what that is called.

use std::fmt;

use arm_log::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Error {
    /// The client's result, made positive. It may be a v4 status that has no errno.
    Errno(u32),
    /// An RPC task failed with this errno before it had a request slot.
    Unsent(u32),
    /// The server's status.
    Nfs { version: u32, status: u32 },
    /// The server put the request aside, to begin it again later.
    Deferred,
    /// The server sent no reply.
    Dropped,
}

impl Error {
    pub(super) fn status(self) -> Status {
        match self {
            Self::Errno(_) | Self::Nfs { .. } => Status::Failed,
            Self::Unsent(_) | Self::Deferred | Self::Dropped => Status::Aborted,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Errno(status @ 10_001..) => Self::Nfs { version: 4, status }.fmt(f),
            Self::Errno(errno) | Self::Unsent(errno) => match name_in(ERRNOS, errno) {
                Some(name) => write!(f, "E{name}"),
                None => write!(f, "errno {errno}"),
            },
            Self::Nfs { version: 4, status: 13 } => f.write_str("NFS4ERR_ACCESS"),
            Self::Nfs { version: 3, status: 10_008 } => f.write_str("NFS3ERR_JUKEBOX"),
            // Up to there, NFS took its numbers from Unix.
            Self::Nfs { version, status } => {
                match name_in(if status <= 31 { ERRNOS } else { STATUSES }, status) {
                    Some(name) => write!(f, "NFS{version}ERR_{name}"),
                    None => write!(f, "NFS{version}ERR_{status}"),
                }
            }
            Self::Deferred => f.write_str("deferred"),
            Self::Dropped => f.write_str("dropped"),
        }
    }
}

/// Runs of names with consecutive numbers, each after its first number.
type Names = &'static [(u32, &'static str)];

fn name_in(names: Names, number: u32) -> Option<&'static str> {
    let (first, run) = names.iter().rfind(|run| run.0 <= number)?;
    run.split(' ').nth((number - first) as usize)
}

/// Those that file systems and sockets give. From 512 on they are the kernel's own.
const ERRNOS: Names = &[
    (
        1,
        "PERM NOENT SRCH INTR IO NXIO 2BIG NOEXEC BADF CHILD AGAIN NOMEM ACCES FAULT NOTBLK BUSY \
         EXIST XDEV NODEV NOTDIR ISDIR INVAL NFILE MFILE NOTTY TXTBSY FBIG NOSPC SPIPE ROFS MLINK \
         PIPE DOM RANGE DEADLK NAMETOOLONG NOLCK NOSYS NOTEMPTY LOOP",
    ),
    (61, "NODATA"),
    (71, "PROTO MULTIHOP DOTDOT BADMSG OVERFLOW"),
    (
        90,
        "MSGSIZE PROTOTYPE NOPROTOOPT PROTONOSUPPORT SOCKTNOSUPPORT OPNOTSUPP PFNOSUPPORT \
         AFNOSUPPORT ADDRINUSE ADDRNOTAVAIL NETDOWN NETUNREACH NETRESET CONNABORTED CONNRESET \
         NOBUFS ISCONN NOTCONN SHUTDOWN TOOMANYREFS TIMEDOUT CONNREFUSED HOSTDOWN HOSTUNREACH \
         ALREADY INPROGRESS STALE",
    ),
    (121, "REMOTEIO DQUOT NOMEDIUM MEDIUMTYPE CANCELED NOKEY KEYEXPIRED"),
    (512, "RESTARTSYS"),
    (518, "OPENSTALE"),
    (521, "BADHANDLE NOTSYNC BADCOOKIE NOTSUPP TOOSMALL SERVERFAULT BADTYPE JUKEBOX"),
];

const STATUSES: Names = &[
    (63, "NAMETOOLONG"),
    (66, "NOTEMPTY"),
    (69, "DQUOT STALE REMOTE"),
    (
        10_001,
        "BADHANDLE NOT_SYNC BAD_COOKIE NOTSUPP TOOSMALL SERVERFAULT BADTYPE DELAY SAME DENIED \
         EXPIRED LOCKED GRACE FHEXPIRED SHARE_DENIED WRONGSEC CLID_INUSE RESOURCE MOVED \
         NOFILEHANDLE MINOR_VERS_MISMATCH STALE_CLIENTID STALE_STATEID OLD_STATEID BAD_STATEID \
         BAD_SEQID NOT_SAME LOCK_RANGE SYMLINK RESTOREFH LEASE_MOVED ATTRNOTSUPP NO_GRACE \
         RECLAIM_BAD RECLAIM_CONFLICT BADXDR LOCKS_HELD OPENMODE BADOWNER BADCHAR BADNAME \
         BAD_RANGE LOCK_NOTSUPP OP_ILLEGAL DEADLOCK FILE_OPEN ADMIN_REVOKED CB_PATH_DOWN",
    ),
    (10_052, "BADSESSION BADSLOT"),
    (10_063, "SEQ_MISORDERED"),
    (10_095, "NOXATTR"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_of_names_ends_at_the_right_number() {
        let errnos = [40, 41, 75, 116, 127, 528, 10_048].map(|it| Error::Errno(it).to_string());
        assert_eq!(
            errnos.join(","),
            "ELOOP,errno 41,EOVERFLOW,ESTALE,EKEYEXPIRED,EJUKEBOX,NFS4ERR_CB_PATH_DOWN"
        );
        let statuses = [13, 39, 70].map(|status| Error::Nfs { version: 3, status }.to_string());
        assert_eq!(statuses, ["NFS3ERR_ACCES", "NFS3ERR_39", "NFS3ERR_STALE"]);
    }
}
