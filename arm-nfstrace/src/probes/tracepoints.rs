//! Tracepoints that are not the two ends of one call.

use super::Layer::{self, Operation, Request, Rpc};

/// An event that the pairing knows by name.
#[derive(Debug, PartialEq, Eq)]
pub struct Tracepoint {
    /// Its folder under tracefs's `events`.
    pub(crate) system: &'static str,
    /// Its name.
    pub name: &'static str,
    /// The layer that needs it.
    pub(crate) layer: Layer,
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
    point(Rpc, "sunrpc", "rpc_task_complete"),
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
    point(Request, "nfsd", "nfsd_fh_verify_err"),
    point(Request, "nfsd", "nfsd_read_io_done"),
    point(Request, "nfsd", "nfsd_write_io_done"),
    point(Operation, "nfsd", "nfsd_compound"),
    point(Operation, "nfsd", "nfsd_compound_status"),
];
