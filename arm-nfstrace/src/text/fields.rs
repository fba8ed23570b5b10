//! An event's name and fields. Kernels add fields, so each is found by its name.

use std::net::SocketAddr;

use memchr::{memchr, memchr_iter, memmem};

use super::line::number;
use crate::event::{Connection, Procedure, Task, What};
use crate::probes::{self, Edge, Hook};

/// The error is the name of a field that is missing or malformed.
type Parsed<T> = Result<T, &'static str>;

/// `None` for an event that pairing has no use for.
pub(super) fn parse(text: &[u8]) -> Parsed<Option<What<'_>>> {
    let end = text.iter().position(|byte| matches!(byte, b':' | b'(' | b' '));
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let fields = Fields(rest);
    Ok(Some(match name {
        b"rpc_task_begin" => What::RpcBegin { task: fields.task()? },
        b"rpc_request" => {
            What::RpcRequest { task: fields.task()?, procedure: fields.called("task:")? }
        }
        b"xprt_transmit" => What::RpcTransmit { task: fields.task()?, xid: fields.xid()? },
        b"xprt_retransmit" => What::RpcRetransmit { task: fields.task()? },
        b"rpc_task_end" => {
            What::RpcEnd { task: fields.task()?, status: fields.integer("status=")? as i32 }
        }
        b"rpc_task_complete" => What::RpcComplete { number: fields.task()?.id },
        b"rpc_stats_latency" => What::RpcStats {
            task: fields.task()?,
            xid: fields.xid()?,
            procedure: fields.called("xid=")?,
            backlog_us: fields.integer("backlog=")? as u64,
        },
        b"nfs_readpage_done" | b"nfs_writeback_done" => What::RpcPayload {
            bytes: if fields.integer("error=")? < 0 { 0 } else { fields.count("res=")? },
        },

        b"svc_xprt_enqueue" => What::Enqueue { connection: fields.connection() },
        b"svc_xprt_dequeue" => What::Dequeue { connection: fields.connection() },
        b"svc_process" => What::Request {
            client: fields.address("addr="),
            xid: fields.xid()?,
            procedure: fields.served()?,
        },
        b"svc_stats_latency" | b"svc_send" => What::Answered { xid: fields.xid()? },
        b"svc_defer" => What::Defer { client: fields.address("client="), xid: fields.xid()? },
        b"svc_drop" => What::Drop { xid: fields.xid()? },
        b"nfsd_compound" => What::Compound,
        b"nfsd_compound_status" => What::Operation {
            name: fields.words_after("op=")?.next().ok_or("operation")?,
            status: fields.integer("status=")? as u32,
        },
        b"nfsd_fh_verify_err" => What::BadHandle { status: fields.integer("error=")? as u32 },
        b"nfsd_read_io_done" | b"nfsd_write_io_done" => {
            What::ServerPayload { bytes: fields.count("len=")? }
        }
        _ => return call(name, fields),
    }))
}

fn call<'a>(name: &[u8], fields: Fields<'a>) -> Parsed<Option<What<'a>>> {
    // tracefs prints `sys_read(fd: 3)` and `sys_read -> 0x0` in place of the events' names.
    let found = match (name.strip_prefix(b"sys_"), fields.0.first()) {
        (Some(call), Some(b'(')) => probes::lookup(&[b"sys_enter_", call].concat()),
        (Some(call), Some(b' ')) => probes::lookup(&[b"sys_exit_", call].concat()),
        _ => probes::lookup(name),
    };
    let Some((probe, edge)) = found else { return Ok(None) };
    let value = match (edge, probe.hook) {
        (Edge::Enter, _) => return Ok(Some(What::Enter { probe })),
        (Edge::Exit, Hook::Syscall) => {
            Some(fields.0.rsplit(|&byte| byte == b' ').next().and_then(integer).ok_or("result")?)
        }
        (Edge::Exit, Hook::Tracepoints) => Some(fields.integer("error=")?),
        (Edge::Exit, Hook::Function { .. }) => {
            fields.value("ret=").ok().map(|ret| integer(ret).ok_or("ret=")).transpose()?
        }
    };
    Ok(Some(What::Exit { probe, value }))
}

/// The look-ups are inlined, so that each compares with a constant.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// All that follows the first `key`. File names come last, so they cannot pass for a field.
    #[inline(always)]
    fn after(self, key: &'static str) -> Parsed<&'a [u8]> {
        let mut words = memchr_iter(b' ', self.0).map(|space| &self.0[space + 1..]);
        words.find_map(|word| word.strip_prefix(key.as_bytes())).ok_or(key)
    }

    #[inline(always)]
    fn value(self, key: &'static str) -> Parsed<&'a [u8]> {
        self.after(key).map(|rest| &rest[..memchr(b' ', rest).unwrap_or(rest.len())])
    }

    /// The words that follow the field `key`.
    fn words_after(self, key: &'static str) -> Parsed<impl Iterator<Item = &'a str>> {
        let words = self.after(key)?.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        Ok(words.skip(1).map_while(|word| str::from_utf8(word).ok()))
    }

    #[inline(always)]
    fn integer(self, key: &'static str) -> Parsed<i64> {
        integer(self.value(key)?).ok_or(key)
    }

    fn count(self, key: &'static str) -> Parsed<u64> {
        Ok(self.integer(key)?.max(0) as u64)
    }

    fn xid(self) -> Parsed<u32> {
        self.integer("xid=")?.try_into().map_err(|_| "xid=")
    }

    fn task(self) -> Parsed<Task> {
        let task = self.value("task:")?;
        let (id, client) = task.split_at(memchr(b'@', task).ok_or("task:")?);
        let part = |digits| hex(digits).and_then(|it| u32::try_from(it).ok()).ok_or("task:");
        Ok(Task { id: part(id)?, client: part(&client[1..])? })
    }

    /// `nfsv3 READ`, after the field `key`.
    fn called(self, key: &'static str) -> Parsed<Procedure<'a>> {
        let mut words = self.words_after(key)?;
        let (program, version) =
            words.next().and_then(|it| it.rsplit_once('v')).ok_or("program")?;
        let version = version.parse().map_err(|_| "version")?;
        Ok(Procedure { program, version, name: words.next().ok_or("procedure")? })
    }

    /// `service=NFSv4 callback vers=1 proc=COMPOUND`
    fn served(self) -> Parsed<Procedure<'a>> {
        let service = self.after("service=")?;
        let service = &service[..memmem::find(service, b" vers=").ok_or("vers=")?];
        Ok(Procedure {
            program: str::from_utf8(service.trim_ascii_end()).map_err(|_| "service=")?,
            version: self.integer("vers=")? as u32,
            name: str::from_utf8(self.value("proc=")?).map_err(|_| "proc=")?,
        })
    }

    #[inline(always)]
    fn address(self, key: &'static str) -> Option<SocketAddr> {
        str::from_utf8(self.value(key).ok()?).ok()?.parse().ok()
    }

    fn connection(self) -> Connection {
        Connection { server: self.address("server="), client: self.address("client=") }
    }
}

/// Decimal, or hex in two's complement.
fn integer(text: &[u8]) -> Option<i64> {
    match text {
        [b'0', b'x', digits @ ..] => hex(digits).map(|value| value as i64),
        [b'-', digits @ ..] => 0i64.checked_sub_unsigned(number(digits)?),
        digits => number(digits).map(|value| value as i64),
    }
}

fn hex(digits: &[u8]) -> Option<u64> {
    let add = |value: u64, &digit| Some(value << 4 | u64::from(char::from(digit).to_digit(16)?));
    digits.iter().try_fold(0, add).filter(|_| (1..=16).contains(&digits.len()))
}
