//! `stat`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::Args;

use super::length_ns;
use crate::render::report::{Format, Report};
use crate::render::table::{Cell, Column, Table};
use crate::render::units;
use crate::serve::endpoint::Endpoint;
use crate::serve::stat::reply::{Entry, Order, Reply};
use crate::serve::stat::request::Request;
use crate::serve::stat::{PORT, Version};

const REPLY_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, Args)]
pub(super) struct StatArgs {
    /// The exporter's name or address, with :PORT unless that is 10401
    #[arg(value_name = "HOST")]
    server: String,
    /// Ask only about this version of NFS
    #[arg(long, value_name = "VERSION")]
    nfs_version: Option<Version>,
    /// For `serve --old-order`; Ganesha 1.x itself is recognised without it
    #[arg(long)]
    old_order: bool,
    /// Give up after this long in all
    #[arg(long, value_name = "LENGTH", default_value = "15s", value_parser = length_ns)]
    timeout: i64,
    /// How to write the table
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

type Replies = Vec<(Version, Reply)>;

pub(super) fn stat(args: &StatArgs) -> anyhow::Result<ExitCode> {
    let replies = args.ask_in_time().with_context(|| args.server.clone())?;
    let (unknown, known): (Replies, Replies) =
        replies.into_iter().partition(|(_, reply)| reply.entries.is_empty());
    ensure!(!known.is_empty(), "{}: the reply has no figures", args.server);

    let unknown = unknown.iter().map(|it| format!("The server has no figures for NFS v{}.", it.0));
    let mut notes = Vec::from_iter(unknown);
    if known.iter().any(|(_, reply)| reply.is_old) {
        let note = "This is Ganesha 1.x: its times wrap after 71.6 min, \
                    and from 1.4 on its wait includes the process time.";
        notes.push(note.to_owned());
    }
    let rows = known.iter().flat_map(|(version, it)| it.entries.iter().map(|it| (*version, it)));
    let rows = Vec::from_iter(rows.filter(|row| row.1.count > 0 || args.format != Format::Table));
    let (tables, if_empty) = (vec![("rows", table(&rows))], "No requests so far.".to_owned());
    Report { tables, if_empty, notes, ..Report::default() }.print(args.format)?;
    Ok(ExitCode::SUCCESS)
}

impl StatArgs {
    /// On a thread, so that one limit covers the look-up and a server that only trickles.
    fn ask_in_time(&self) -> anyhow::Result<Replies> {
        let (args, (sender, replies)) = (self.clone(), mpsc::channel());
        thread::Builder::new().name("ask".into()).spawn(move || sender.send(args.ask()))?;
        let replies = replies.recv_timeout(Duration::from_nanos(self.timeout as u64));
        replies.map_err(|_| anyhow!("no answer within {}", units::duration(self.timeout as f64)))?
    }

    fn ask(&self) -> anyhow::Result<Replies> {
        let mut addresses = self.server.parse::<Endpoint>()?.addresses(PORT, false)?;
        let order = if self.old_order { Order::ProcessFirst } else { Order::WaitFirst };
        let mut replies = Vec::new();
        for version in self.nfs_version.as_ref().map_or(&Version::ALL[..], std::slice::from_ref) {
            let socket = self.connect(&addresses)?;
            // A name with several addresses may stand for several servers.
            addresses = socket.peer_addr().map_or(addresses, |address| vec![address]);
            let received = exchange(socket, Request { version: *version, is_detailed: true })?;
            replies.push((*version, Reply::parse(&received, *version, order)?));
        }
        Ok(replies)
    }

    fn connect(&self, addresses: &[SocketAddr]) -> anyhow::Result<TcpStream> {
        let each = Duration::from_nanos(self.timeout as u64) / addresses.len().max(1) as u32;
        let mut failure = anyhow!("the name has no address");
        for address in addresses {
            match TcpStream::connect_timeout(address, each) {
                Ok(socket) => return Ok(socket),
                Err(error) => failure = anyhow!("cannot connect to {address}: {error}"),
            }
        }
        Err(failure)
    }
}

fn exchange(mut socket: TcpStream, request: Request) -> anyhow::Result<Vec<u8>> {
    let mut received = Vec::new();
    let sent = socket.write_all(request.to_string().as_bytes());
    let outcome = sent.and_then(|()| socket.take(REPLY_BYTES + 1).read_to_end(&mut received));
    ensure!(!received.is_empty(), "closed with no reply; is this machine on its access list?");
    ensure!(received.len() as u64 <= REPLY_BYTES, "the reply is over {} KiB", REPLY_BYTES >> 10);
    outcome.context("the reply is cut short")?;
    Ok(received)
}

fn table(rows: &[(Version, &Entry)]) -> Table {
    let mean = |ns: Option<i128>, entry: &Entry| {
        Cell::duration(ns.and_then(|ns| ns.checked_div(entry.count.into())))
    };
    let mut table = Table::default();
    table.column(Column::new("transaction", "transaction"), rows, |(version, entry)| {
        Cell::Text(version.transaction(&entry.name))
    });
    table.column(Column::new("count", "count"), rows, |row| Cell::Count(row.1.count.into()));
    table.column(Column::new("total_ns", "process"), rows, |row| Cell::Duration(row.1.process_ns));
    table.column(Column::new("mean_ns", "mean"), rows, |row| mean(Some(row.1.process_ns), row.1));
    table.column(Column::new("wait_ns", "wait").where_used(), rows, |row| {
        Cell::duration(row.1.wait_ns)
    });
    table.column(Column::new("mean_wait_ns", "mean wait").where_used(), rows, |row| {
        mean(row.1.wait_ns, row.1)
    });
    table
}
