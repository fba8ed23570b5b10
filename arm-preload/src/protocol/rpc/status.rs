//! How a call ended: which ends are failures, and what they are called.

use arm_core::Status;
use arm_log::nfs::NfsStatus;

use super::call::{Call, Procedure};
use super::names::{v3, v4};

const NOENT: u32 = 2;
const DELAY: u32 = 10008;
const SAME: u32 = 10009;
const DENIED: u32 = 10010;
const GRACE: u32 = 10013;
const WRONGSEC: u32 = 10016;
const MOVED: u32 = 10019;
const MINOR_VERS_MISMATCH: u32 = 10021;
const NOT_SAME: u32 = 10027;
const NOXATTR: u32 = 10095;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// RPC rejected the call, for this reason.
    Denied(u32),
    /// RPC accepted the call, and could not run it.
    NotRun(u32),
    Nfs(u32),
    /// The status is encrypted or missing.
    Hidden,
}

impl Outcome {
    pub(super) const OK: Self = Self::Nfs(0);

    pub(crate) fn judge(self, call: Call) -> Status {
        let is_lookup =
            call.procedure == Procedure::V3(v3::LOOKUP) || call.operation == Some(v4::LOOKUP);
        let is_lock = matches!(call.operation, Some(v4::LOCK | v4::LOCKT));
        match self {
            Self::Nfs(0 | SAME | NOT_SAME | NOXATTR) => Status::Good,
            // These are how a client finds the right server, security and version.
            Self::Nfs(MOVED | WRONGSEC | MINOR_VERS_MISMATCH) => Status::Good,
            Self::Nfs(NOENT) if is_lookup => Status::Good,
            Self::Nfs(DENIED) if is_lock => Status::Good,
            // The client will ask again.
            Self::Nfs(DELAY | GRACE) => Status::Aborted,
            Self::Hidden => Status::Unknown,
            _ => Status::Failed,
        }
    }

    /// As the protocol's specification spells it, or as a number. `None` if it is no error.
    pub(crate) fn error(self, procedure: Procedure) -> Option<String> {
        let version = if matches!(procedure, Procedure::V3(_)) { 3 } else { 4 };
        Some(match self {
            Self::OK | Self::Hidden => return None,
            Self::Denied(0) => "RPC_MISMATCH".into(),
            Self::Denied(_) => "AUTH_ERROR".into(),
            Self::NotRun(1) => "PROG_UNAVAIL".into(),
            Self::NotRun(2) => "PROG_MISMATCH".into(),
            Self::NotRun(3) => "PROC_UNAVAIL".into(),
            Self::NotRun(4) => "GARBAGE_ARGS".into(),
            Self::NotRun(_) => "SYSTEM_ERR".into(),
            Self::Nfs(status) => NfsStatus { version, status }.to_string(),
        })
    }
}
