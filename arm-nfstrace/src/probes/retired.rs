//! SystemTap probes that no call stands in for.

/// An old probe that no function stands in for.
#[derive(Debug)]
pub(crate) struct Retired {
    /// The SystemTap probe.
    pub(crate) old_name: &'static str,
    /// The transactions that hold the same facts.
    pub(crate) instead: &'static str,
    /// Why there is no probe.
    pub(crate) reason: &'static str,
}

const ASYNCHRONOUS: &str = "the synchronous function is gone: it is always an RPC task";

/// Every such name.
#[rustfmt::skip]
pub(crate) const RETIRED: &[Retired] = &[
    Retired { old_name: "nfs.proc.read", instead: "nfs.v3.read, nfs.v4.read", reason: ASYNCHRONOUS },
    Retired { old_name: "nfs.proc.write", instead: "nfs.v3.write, nfs.v4.write", reason: ASYNCHRONOUS },
    Retired { old_name: "nfs.proc.commit", instead: "nfs.v3.commit, nfs.v4.commit", reason: ASYNCHRONOUS },
    Retired { old_name: "nfsd.proc.null", instead: "nfsd.v3.null", reason: "two functions are named nfsd3_proc_null, and a probe cannot choose" },
    Retired { old_name: "nfs.proc2.*", instead: "nfs.v2.*", reason: "NFSv2 is traced as RPCs only" },
    Retired { old_name: "nfsd.proc2.*", instead: "nfsd.v2.*", reason: "NFSv2 is traced as requests only; most kernels' servers omit it" },
];
