//! Why a transaction did not end well, and what that is called.

use std::fmt;

use arm_log::Status;
use arm_log::nfs::NfsStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Error {
    /// The client's result, made positive. It may be a v4 status that has no errno.
    Errno(u32),
    /// An RPC task failed with this errno before it had a request slot.
    Unsent(u32),
    /// The server's status.
    Nfs { version: u32, status: u32 },
    /// The server turned the credentials down, with this `auth_stat`.
    Denied(u32),
    /// The server could not run the procedure, with this `accept_stat`.
    NotRun(u32),
    /// The server put the request aside, to begin it again later.
    Deferred,
    /// The server sent no reply.
    Dropped,
}

impl Error {
    pub(super) fn status(self) -> Status {
        match self {
            Self::Errno(_) | Self::Nfs { .. } | Self::Denied(_) | Self::NotRun(_) => Status::Failed,
            Self::Unsent(_) | Self::Deferred | Self::Dropped => Status::Aborted,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Errno(status @ 10_001..) => Self::Nfs { version: 4, status }.fmt(f),
            Self::Errno(errno) | Self::Unsent(errno) => match errno_name(errno) {
                Some(name) => write!(f, "E{name}"),
                None => write!(f, "errno {errno}"),
            },
            Self::Nfs { version, status } => NfsStatus { version, status }.fmt(f),
            Self::Denied(reason) => write_reason(f, "AUTH", DENIALS, reason),
            Self::NotRun(reason) => write_reason(f, "RPC", REFUSALS, reason),
            Self::Deferred => f.write_str("deferred"),
            Self::Dropped => f.write_str("dropped"),
        }
    }
}

/// As RFC 5531 spells them, from 1 on.
const DENIALS: &str = "AUTH_BADCRED AUTH_REJECTEDCRED AUTH_BADVERF AUTH_REJECTEDVERF AUTH_TOOWEAK";
const REFUSALS: &str = "PROG_UNAVAIL PROG_MISMATCH PROC_UNAVAIL GARBAGE_ARGS SYSTEM_ERR";

fn write_reason(f: &mut fmt::Formatter<'_>, kind: &str, names: &str, reason: u32) -> fmt::Result {
    match reason.checked_sub(1).and_then(|index| names.split(' ').nth(index as usize)) {
        Some(name) => f.write_str(name),
        None => write!(f, "{kind}_{reason}"),
    }
}

fn errno_name(errno: u32) -> Option<&'static str> {
    let (first, run) = ERRNOS.iter().rfind(|run| run.0 <= errno)?;
    run.split(' ').nth((errno - first) as usize)
}

/// Those that file systems and sockets give, in runs of consecutive numbers after the first of
/// each. From 512 on they are the kernel's own.
const ERRNOS: &[(u32, &str)] = &[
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
