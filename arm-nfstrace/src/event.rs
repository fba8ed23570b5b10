//! One kernel event, whether it was read as text or from a binary page.
//!
//! An event borrows its strings, so making one allocates nothing.

use std::net::SocketAddr;

use crate::probes::Probe;

/// The kernel keeps this much of a thread's name.
pub(crate) const COMMAND_BYTES: usize = 15;

/// What the kernel traced at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// The trace clock.
    pub time_ns: u64,
    /// Whose buffer held it.
    pub cpu: u32,
    /// `common_pid`, which is a thread id.
    pub thread: u32,
    /// The thread's process, where that is known.
    pub process: Option<u32>,
    /// The thread's name. Empty where it is not known.
    pub command: &'a [u8],
    /// It fired in a hard or soft interrupt, so `thread` is a bystander.
    pub in_interrupt: bool,
    /// What happened.
    pub what: What<'a>,
}

impl Event<'_> {
    /// A gap in the trace: see [`What::Lost`].
    pub(crate) fn lost(time_ns: u64, events: Option<u64>, until_ns: u64) -> Self {
        let what = What::Lost { events, until_ns };
        Self { time_ns, cpu: 0, thread: 0, process: None, command: b"", in_interrupt: false, what }
    }
}

/// An RPC task: `task_id` and `client_id`, printed as `task:ID@CLIENT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Task {
    /// Has 16 bits, and is reused.
    pub id: u32,
    /// The kernel's number for the RPC client.
    pub client: u32,
}

impl Task {
    /// The `client` of a task that sends the reply to an NFSv4.1 callback.
    pub(crate) const NO_CLIENT: u32 = u32::MAX;
}

/// What an RPC calls, spelled as the kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Procedure<'a> {
    /// `progname` on the client (`nfs`, `nfsacl`), `service` on the server (`nfsd`, `nfsacl`).
    pub program: &'a str,
    /// `version`.
    pub version: u32,
    /// `procname` or `procedure`, such as `READ`.
    pub name: &'a str,
}

/// A server's connection: the `server` and `client` fields. A listening socket has no client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Connection {
    /// The local end.
    pub server: Option<SocketAddr>,
    /// The remote end.
    pub client: Option<SocketAddr>,
}

/// The events that pairing uses. Each names its tracepoint, and its fields are that tracepoint's.
/// An `xid` is the number that the kernel prints.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum What<'a> {
    /// `syscalls:sys_enter_*`, `nfs:nfs_*_enter`, or a kprobe.
    Enter { probe: &'static Probe },
    /// `ret` of `syscalls:sys_exit_*` or of a kretprobe, or `error` of `nfs:nfs_*_exit` as it is
    /// printed: negative for a failure. `probe` says how to read it.
    Exit { probe: &'static Probe, value: Option<i64> },

    /// `sunrpc:rpc_task_begin`
    RpcBegin { task: Task },
    /// `sunrpc:rpc_request`: `progname`, `version`, `procname`.
    RpcRequest { task: Task, procedure: Procedure<'a> },
    /// `sunrpc:xprt_transmit`: `xid`.
    RpcTransmit { task: Task, xid: u32 },
    /// `sunrpc:xprt_retransmit`
    RpcRetransmit { task: Task },
    /// `sunrpc:rpc_task_end`: `status`.
    RpcEnd { task: Task, status: i32 },
    /// `sunrpc:rpc_task_complete`, which only a task that someone waits for has: `task_id`. The
    /// task has left its client by then.
    RpcComplete { number: u32 },
    /// `sunrpc:rpc_stats_latency`: `xid`, `progname`, `version`, `procname`, and `backlog` in
    /// microseconds.
    RpcStats { task: Task, xid: u32, procedure: Procedure<'a>, backlog_us: u64 },
    /// `nfs:nfs_readpage_done` and `nfs:nfs_writeback_done`: `res`, or 0 where `error` is negative.
    RpcPayload { bytes: u64 },

    /// `sunrpc:svc_xprt_enqueue`
    Enqueue { connection: Connection },
    /// `sunrpc:svc_xprt_dequeue`
    Dequeue { connection: Connection },
    /// `sunrpc:svc_process`: `addr`, `xid`, `service`, `version`, `procedure`.
    Request { client: Option<SocketAddr>, xid: u32, procedure: Procedure<'a> },
    /// `sunrpc:svc_stats_latency` and `sunrpc:svc_send`: `xid`.
    Answered { xid: u32 },
    /// `sunrpc:svc_defer`: `client`, `xid`.
    Defer { client: Option<SocketAddr>, xid: u32 },
    /// `sunrpc:svc_drop`: `xid`.
    Drop { xid: u32 },
    /// `nfsd:nfsd_compound`
    Compound,
    /// `nfsd:nfsd_compound_status`: `name`, such as `OP_READ`, and `status`, an NFS number.
    Operation { name: &'a str, status: u32 },
    /// `nfsd:nfsd_fh_verify_err`: `error`, an NFS number. The handle is stale, or its use forbidden.
    BadHandle { status: u32 },
    /// `nfsd:nfsd_read_io_done` and `nfsd:nfsd_write_io_done`: `len`.
    ServerPayload { bytes: u64 },

    /// A CPU's buffer lost events, so many if that is known. It stands where the gap
    /// **begins**: straight after the last event that this CPU kept, and with that event's time.
    /// The gap lasts until `until_ns`, the time of the next event that this CPU kept. Other CPUs'
    /// events in between pair with nothing that the gap could have touched.
    Lost { events: Option<u64>, until_ns: u64 },
}
