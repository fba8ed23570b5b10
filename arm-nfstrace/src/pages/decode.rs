//! What a record means. Fields are found by name, since their places differ between kernels.

use std::net::{IpAddr, SocketAddr};

use anyhow::bail;
use rustc_hash::FxHashMap;

use super::format::{Field, Format};
use crate::event::{Connection, Procedure, Task, What};
use crate::probes::{self, Edge, Hook, Probe};

/// The system and name of each event that gives a [`ThreadChange`].
pub const THREAD_EVENTS: [(&str, &str); 3] =
    [("task", "task_newtask"), ("task", "task_rename"), ("sched", "sched_process_free")];

/// In `common_flags`: a hard interrupt, a soft one, or an NMI.
const INTERRUPT_FLAGS: u32 = 0x08 | 0x10 | 0x40;
const CLONE_THREAD: u32 = 0x10000;
const AF_INET: u16 = 2;
const AF_INET6: u16 = 10;

/// One record.
#[derive(Clone, Copy, Debug)]
pub struct Decoded<'a> {
    /// The thread that was running.
    pub thread: u32,
    /// It was only interrupted.
    pub in_interrupt: bool,
    /// What happened.
    pub meaning: Meaning<'a>,
}

/// The two kinds of event that are traced.
#[derive(Clone, Copy, Debug)]
pub enum Meaning<'a> {
    /// One for the pairing.
    Nfs(What<'a>),
    /// What happened to this thread. Pages name threads only by number.
    Thread(u32, ThreadChange<'a>),
}

/// A step in a thread's life.
#[derive(Clone, Copy, Debug)]
pub enum ThreadChange<'a> {
    /// The running thread made it.
    Born {
        /// Its first name.
        name: &'a [u8],
        /// It belongs to its maker's process.
        same_process: bool,
    },
    /// It ran another program, or chose a name.
    Renamed(&'a [u8]),
    /// It is gone.
    Freed,
}

type Reader = Box<dyn for<'a> Fn(&'a [u8]) -> Option<Meaning<'a>>>;

struct Layout {
    thread: Field,
    flags: Field,
    read: Reader,
}

/// Decodes the events whose formats it was given.
#[derive(Default)]
pub struct Decoder(FxHashMap<u16, Layout>);

impl Decoder {
    /// Learns one event from its `format` file.
    pub fn learn(&mut self, format: &str) -> anyhow::Result<()> {
        let format = Format(format);
        let id = format.id()?;
        let (thread, flags) = (format.field("common_pid")?, format.field("common_flags")?);
        self.0.insert(id, Layout { thread, flags, read: reader(format)? });
        Ok(())
    }

    /// Whether the record is of an event that was learnt.
    pub fn knows(&self, record: &[u8]) -> bool {
        self.layout(record).is_some()
    }

    /// `None` if the event is unknown, or the record does not fit its format.
    pub fn decode<'a>(&self, record: &'a [u8]) -> Option<Decoded<'a>> {
        let layout = self.layout(record)?;
        Some(Decoded {
            thread: layout.thread.u32(record)?,
            in_interrupt: layout.flags.u32(record)? & INTERRUPT_FLAGS != 0,
            meaning: (layout.read)(record)?,
        })
    }

    fn layout(&self, record: &[u8]) -> Option<&Layout> {
        self.0.get(&u16::from_ne_bytes(*record.first_chunk()?))
    }
}

fn nfs(read: impl for<'a> Fn(&'a [u8]) -> Option<What<'a>> + 'static) -> Reader {
    Box::new(move |record| read(record).map(Meaning::Nfs))
}

fn reader(format: Format<'_>) -> anyhow::Result<Reader> {
    let name = format.heading("name")?;
    match probes::lookup(name.as_bytes()) {
        Some((probe, Edge::Enter)) => Ok(nfs(move |_| Some(What::Enter { probe }))),
        Some((probe, Edge::Exit)) => exit_reader(probe, format),
        None if THREAD_EVENTS.iter().any(|event| event.1 == name) => thread_reader(name, format),
        None if name.starts_with("svc_") || name.starts_with("nfsd_") => {
            server_reader(name, format)
        }
        None => client_reader(name, format),
    }
}

fn exit_reader(probe: &'static Probe, format: Format<'_>) -> anyhow::Result<Reader> {
    let (result, sign) = if probe.hook == Hook::Tracepoints {
        // An unsigned `error` holds the errno without its minus.
        let error = format.field("error")?;
        (Some(error), if error.signed { 1 } else { -1 })
    } else {
        (format.field("ret").ok(), 1)
    };
    Ok(nfs(move |record| {
        let value = result.and_then(|result| result.integer(record));
        Some(What::Exit { probe, value: value.map(|value| value.wrapping_mul(sign)) })
    }))
}

fn thread_reader(name: &str, format: Format<'_>) -> anyhow::Result<Reader> {
    // Some kernels leave `pid` out of `task_rename`, which is nearly always about the caller.
    let thread = format.field("pid").or_else(|_| format.field("common_pid"))?;
    Ok(match name {
        "task_newtask" => {
            let (name, flags) = (format.field("comm")?, format.field("clone_flags")?);
            Box::new(move |record| {
                let same_process = flags.u32(record)? & CLONE_THREAD != 0;
                let born = ThreadChange::Born { name: name.c_string(record)?, same_process };
                Some(Meaning::Thread(thread.u32(record)?, born))
            })
        }
        "task_rename" => {
            let name = format.field("newcomm")?;
            Box::new(move |record| {
                let renamed = ThreadChange::Renamed(name.c_string(record)?);
                Some(Meaning::Thread(thread.u32(record)?, renamed))
            })
        }
        _ => {
            Box::new(move |record| Some(Meaning::Thread(thread.u32(record)?, ThreadChange::Freed)))
        }
    })
}

fn client_reader(name: &str, format: Format<'_>) -> anyhow::Result<Reader> {
    let field = |name| format.field(name);
    if let "nfs_readpage_done" | "nfs_writeback_done" = name {
        let (moved, error) = (field("res_count")?, field("error").or_else(|_| field("status"))?);
        return Ok(nfs(move |record| {
            let bytes = if error.integer(record)? < 0 { 0 } else { moved.u32(record)? };
            Some(What::RpcPayload { bytes: bytes.into() })
        }));
    }
    let (id, client) = (field("task_id")?, field("client_id")?);
    let task = move |record: &[u8]| Some(Task { id: id.u32(record)?, client: client.u32(record)? });
    let called = || ProcedureFields::find(format, ["progname", "version", "procname"]);
    Ok(match name {
        "rpc_task_begin" => nfs(move |record| Some(What::RpcBegin { task: task(record)? })),
        "rpc_task_complete" => {
            nfs(move |record| Some(What::RpcComplete { number: task(record)?.id }))
        }
        "xprt_retransmit" => nfs(move |record| Some(What::RpcRetransmit { task: task(record)? })),
        "rpc_request" => {
            let called = called()?;
            nfs(move |record| {
                Some(What::RpcRequest { task: task(record)?, procedure: called.read(record)? })
            })
        }
        "xprt_transmit" => {
            let xid = field("xid")?;
            nfs(move |record| {
                Some(What::RpcTransmit { task: task(record)?, xid: xid.u32(record)? })
            })
        }
        "rpc_task_end" => {
            let status = field("status")?;
            nfs(move |record| {
                Some(What::RpcEnd {
                    task: task(record)?,
                    status: status.u32(record)?.cast_signed(),
                })
            })
        }
        "rpc_stats_latency" => {
            let (called, xid, backlog) = (called()?, field("xid")?, field("backlog")?);
            nfs(move |record| {
                Some(What::RpcStats {
                    task: task(record)?,
                    xid: xid.u32(record)?,
                    procedure: called.read(record)?,
                    backlog_us: backlog.integer(record)?.cast_unsigned(),
                })
            })
        }
        _ => bail!("{name} is not an event that is traced"),
    })
}

fn server_reader(name: &str, format: Format<'_>) -> anyhow::Result<Reader> {
    let field = |name| format.field(name);
    let with_xid = |what: fn(u32) -> What<'static>| {
        field("xid").map(|xid| nfs(move |record| xid.u32(record).map(what)))
    };
    let with_connection = |what: fn(Connection) -> What<'static>| {
        let (server, client) = (field("server")?, field("client")?);
        anyhow::Ok(nfs(move |record| {
            let [server, client] = [server.bytes(record)?, client.bytes(record)?].map(address);
            Some(what(Connection { server, client }))
        }))
    };
    Ok(match name {
        "svc_xprt_enqueue" => with_connection(|connection| What::Enqueue { connection })?,
        "svc_xprt_dequeue" => with_connection(|connection| What::Dequeue { connection })?,
        "svc_stats_latency" | "svc_send" => with_xid(|xid| What::Answered { xid })?,
        "svc_drop" => with_xid(|xid| What::Drop { xid })?,
        "nfsd_compound" => nfs(|_| Some(What::Compound)),
        "svc_process" => {
            let called = ProcedureFields::find(format, ["service", "vers", "procedure"])?;
            let (client, xid) = (field("addr")?, field("xid")?);
            nfs(move |record| {
                let (client, xid) = (client.text(record)?.parse().ok(), xid.u32(record)?);
                Some(What::Request { client, xid, procedure: called.read(record)? })
            })
        }
        "svc_defer" => {
            let (client, xid) = (field("client")?, field("xid")?);
            nfs(move |record| {
                Some(What::Defer { client: address(client.bytes(record)?), xid: xid.u32(record)? })
            })
        }
        "nfsd_compound_status" => {
            let (name, status) = (field("name")?, field("status")?);
            nfs(move |record| {
                Some(What::Operation { name: name.text(record)?, status: status.u32(record)? })
            })
        }
        "nfsd_fh_verify_err" => {
            let status = field("error")?;
            nfs(move |record| Some(What::BadHandle { status: status.u32(record)? }))
        }
        "nfsd_read_io_done" | "nfsd_write_io_done" => {
            let length = field("len")?;
            nfs(move |record| Some(What::ServerPayload { bytes: length.u32(record)?.into() }))
        }
        _ => bail!("{name} is not an event that is traced"),
    })
}

struct ProcedureFields([Field; 3]);

impl ProcedureFields {
    fn find(format: Format<'_>, [program, version, name]: [&str; 3]) -> anyhow::Result<Self> {
        Ok(Self([format.field(program)?, format.field(version)?, format.field(name)?]))
    }

    fn read<'a>(&self, record: &'a [u8]) -> Option<Procedure<'a>> {
        let [program, version, name] = self.0;
        Some(Procedure {
            program: program.text(record)?,
            version: version.u32(record)?,
            name: name.text(record)?,
        })
    }
}

/// Reads a `struct sockaddr_in` or `sockaddr_in6`.
fn address(bytes: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let ip = match u16::from_ne_bytes(*family) {
        AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}
