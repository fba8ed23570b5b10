//! What every NFS source spells alike: the names by which a reader finds a request's RPC in
//! another log, and the `error` label.

use std::fmt;

/// The label that an RPC and its request share: `0x` and eight hex digits.
pub const XID_KEY: &[u8] = b"xid";

/// The label of a request that holds the client's address.
pub const CLIENT_KEY: &str = "client";

/// The label of a compound that names its main operation.
pub const OPERATION_KEY: &[u8] = b"subop";

/// The application of a client's RPCs. A log may define it long before its first RPC.
pub const CLIENT_APPLICATION: &[u8] = b"nfs";

/// How the names of each program's RPCs and requests begin. `vN.PROCEDURE` follows.
const PROGRAMS: [[&str; 2]; 3] =
    [["nfs.", "nfsd."], ["nfsacl.", "nfsd.nfsacl."], ["lockd.", "nfsd.lockd."]];

/// The requests that serve RPCs of many names.
const CATCH_ALLS: [&str; 2] = ["compound", "unknown"];

/// The v4 RPCs that have the name of their compound's main operation.
const MAIN_OPERATIONS: [&str; 9] =
    ["close", "commit", "create", "open", "read", "readdir", "remove", "rename", "write"];

/// An end of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// An RPC.
    Client,
    /// A request.
    Server,
}

/// What the name of an RPC's or a request's class says.
#[derive(Clone, Debug)]
pub struct Call {
    /// Which of the two it is.
    pub side: Side,
    program: usize,
    version: u8,
    procedure: Box<str>,
}

impl Call {
    /// `None` for any other class.
    pub fn of(class: &str) -> Option<Self> {
        let of_side = |program: usize, side| {
            let rest = class.strip_prefix(PROGRAMS[program][side as usize])?.strip_prefix('v')?;
            let (version, procedure) = rest.split_once('.')?;
            Some(Self {
                side,
                program,
                version: version.parse().ok()?,
                procedure: procedure.into(),
            })
        };
        (0..PROGRAMS.len()).find_map(|it| of_side(it, Side::Client).or(of_side(it, Side::Server)))
    }

    /// Whether such a request, with this [`main_operation`], can be the other end of `rpc`.
    pub fn serves(&self, operation: Option<&str>, rpc: &Self) -> bool {
        let operations = operation.zip(main_operation(rpc.procedure.as_bytes()));
        (self.program, self.version) == (rpc.program, rpc.version)
            && (self.procedure == rpc.procedure || CATCH_ALLS.contains(&&*self.procedure))
            && operations.is_none_or(|(served, called)| served == called)
    }
}

/// The value of [`OPERATION_KEY`], if it is one that tells which RPC was called.
pub fn main_operation(label: &[u8]) -> Option<&'static str> {
    MAIN_OPERATIONS.into_iter().find(|name| name.as_bytes() == label)
}

/// The number that a value of [`XID_KEY`] spells.
pub fn xid(label: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(label.strip_prefix(b"0x")?).ok()?, 16).ok()
}

/// Prints as the protocol's specification spells it, or with its number: `NFS3ERR_STALE`.
#[derive(Clone, Copy, Debug)]
pub struct NfsStatus {
    /// The protocol's major version.
    pub version: u32,
    /// As on the wire.
    pub status: u32,
}

impl fmt::Display for NfsStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, status } = *self;
        let name = match (version, status) {
            (..=3, 13) => Some("ACCES"),
            (..=3, 10008) => Some("JUKEBOX"),
            _ => NAMES.iter().find(|entry| entry.0 == status).map(|entry| entry.1),
        };
        match name {
            Some(name) => write!(f, "NFS{version}ERR_{name}"),
            None => write!(f, "NFS{version}ERR_{status}"),
        }
    }
}

#[rustfmt::skip]
const NAMES: [(u32, &str); 72] = [
    (1, "PERM"), (2, "NOENT"), (5, "IO"), (6, "NXIO"), (13, "ACCESS"), (17, "EXIST"), (18, "XDEV"),
    (19, "NODEV"), (20, "NOTDIR"), (21, "ISDIR"), (22, "INVAL"), (27, "FBIG"), (28, "NOSPC"),
    (30, "ROFS"), (31, "MLINK"), (63, "NAMETOOLONG"), (66, "NOTEMPTY"), (69, "DQUOT"),
    (70, "STALE"), (71, "REMOTE"), (10001, "BADHANDLE"), (10002, "NOT_SYNC"), (10003, "BAD_COOKIE"),
    (10004, "NOTSUPP"), (10005, "TOOSMALL"), (10006, "SERVERFAULT"), (10007, "BADTYPE"),
    (10008, "DELAY"), (10009, "SAME"), (10010, "DENIED"), (10011, "EXPIRED"), (10012, "LOCKED"),
    (10013, "GRACE"), (10014, "FHEXPIRED"), (10015, "SHARE_DENIED"), (10016, "WRONGSEC"),
    (10017, "CLID_INUSE"), (10018, "RESOURCE"), (10019, "MOVED"), (10020, "NOFILEHANDLE"),
    (10021, "MINOR_VERS_MISMATCH"), (10022, "STALE_CLIENTID"), (10023, "STALE_STATEID"),
    (10024, "OLD_STATEID"), (10025, "BAD_STATEID"), (10026, "BAD_SEQID"), (10027, "NOT_SAME"),
    (10028, "LOCK_RANGE"), (10029, "SYMLINK"), (10030, "RESTOREFH"), (10031, "LEASE_MOVED"),
    (10032, "ATTRNOTSUPP"), (10033, "NO_GRACE"), (10034, "RECLAIM_BAD"),
    (10035, "RECLAIM_CONFLICT"), (10036, "BADXDR"), (10037, "LOCKS_HELD"), (10038, "OPENMODE"),
    (10039, "BADOWNER"), (10040, "BADCHAR"), (10041, "BADNAME"), (10042, "BAD_RANGE"),
    (10043, "LOCK_NOTSUPP"), (10044, "OP_ILLEGAL"), (10045, "DEADLOCK"), (10046, "FILE_OPEN"),
    (10047, "ADMIN_REVOKED"), (10048, "CB_PATH_DOWN"), (10052, "BADSESSION"), (10053, "BADSLOT"),
    (10063, "SEQ_MISORDERED"), (10095, "NOXATTR"),
];
