//! Tracepoints that are not the two ends of one call, and old names that no call stands in for.

use super::Layer::{self, Operation, Request, Rpc};

/// An event that the pairing knows by name.
#[derive(Debug, PartialEq, Eq)]
pub struct Tracepoint {
    /// Its folder under tracefs's `events`.
    pub system: &'static str,
    /// Its name.
    pub name: &'static str,
    /// The layer that needs it.
    pub layer: Layer,
}

const fn point(layer: Layer, system: &'static str, name: &'static str) -> Tracepoint {
    Tracepoint { system, name, layer }
}

/// Every such event that a recording switches on.
pub const TRACEPOINTS: &[Tracepoint] = &[
    point(Rpc, "sunrpc", "rpc_task_begin"),
    point(Rpc, "sunrpc", "rpc_request"),
    point(Rpc, "sunrpc", "xprt_transmit"),
    point(Rpc, "sunrpc", "xprt_retransmit"),
    point(Rpc, "sunrpc", "rpc_task_end"),
    point(Rpc, "sunrpc", "rpc_stats_latency"),
    point(Rpc, "nfs", "nfs_readpage_done"),
    point(Rpc, "nfs", "nfs_writeback_done"),
    point(Request, "sunrpc", "svc_xprt_enqueue"),
    point(Request, "sunrpc", "svc_xprt_dequeue"),
    point(Request, "sunrpc", "svc_process"),
    point(Request, "sunrpc", "svc_stats_latency"),
    point(Request, "sunrpc", "svc_send"),
    point(Request, "sunrpc", "svc_defer"),
    point(Request, "sunrpc", "svc_drop"),
    point(Request, "nfsd", "nfsd_read_io_done"),
    point(Request, "nfsd", "nfsd_write_io_done"),
    point(Operation, "nfsd", "nfsd_compound"),
    point(Operation, "nfsd", "nfsd_compound_status"),
];

/// An old probe that no function stands in for.
#[derive(Debug)]
pub struct Retired {
    /// The SystemTap probe.
    pub old_name: &'static str,
    /// The transactions that hold the same facts.
    pub instead: &'static str,
    /// Why there is no probe.
    pub reason: &'static str,
}

const ASYNCHRONOUS: &str = "the synchronous function is gone: it is always an RPC task";

/// Every such name.
#[rustfmt::skip]
pub const RETIRED: &[Retired] = &[
    Retired { old_name: "nfs.proc.read", instead: "nfs.v3.read, nfs.v4.read", reason: ASYNCHRONOUS },
    Retired { old_name: "nfs.proc.write", instead: "nfs.v3.write, nfs.v4.write", reason: ASYNCHRONOUS },
    Retired { old_name: "nfs.proc.commit", instead: "nfs.v3.commit, nfs.v4.commit", reason: ASYNCHRONOUS },
    Retired { old_name: "nfsd.proc.null", instead: "nfsd.v3.null", reason: "two functions are named nfsd3_proc_null, and a probe cannot choose" },
    Retired { old_name: "nfs.proc2.*", instead: "nfs.v2.*", reason: "NFSv2 is traced as RPCs only" },
    Retired { old_name: "nfsd.proc2.*", instead: "nfsd.v2.*", reason: "NFSv2 is traced as requests only; most kernels' servers omit it" },
];
