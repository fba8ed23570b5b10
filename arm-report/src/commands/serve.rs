//! `serve`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, panic};

use anyhow::{Context, ensure};
use clap::Args;

use super::reading::Logs;
use crate::input::follow::Begin;
use crate::live::{Live, now_ns};
use crate::pairing::Health;
use crate::serve::access::entry::{Entry, parse_list};
use crate::serve::access::{Gate, Resolver};
use crate::serve::board::Board;
use crate::serve::endpoint::Endpoint;
use crate::serve::feed::Feed;
use crate::serve::listener::{Limits, Listener, Service};
use crate::serve::stat::config::Config;
use crate::serve::stat::reply::Order;
use crate::serve::stat::{self, Exporter};
use crate::serve::{Figures, tell};

#[derive(Clone, Debug, Args)]
pub(super) struct ServeArgs {
    #[command(flatten)]
    exporter: ExporterArgs,
    /// Leave out what the files already hold
    #[arg(long)]
    from_end: bool,
    #[command(flatten)]
    logs: Logs,
}

#[derive(Clone, Debug, Args)]
struct ExporterArgs {
    /// Where to answer NFS-Ganesha's stat exporter protocol; either part may be left out
    /// [default: port 10401 on 127.0.0.1, or on all addresses if there is an access list]
    #[arg(long, value_name = "ADDR:PORT", value_parser = listening_endpoint)]
    stat_exporter: Option<Option<Endpoint>>,
    /// Take Access and Port from the STAT_EXPORTER block of this Ganesha configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Serve these clients, and not just loopback: 10.0.0.7,10.1.0.0/16,node[1-4],*.example.org
    /// (repeatable)
    #[arg(long, value_name = "LIST", value_parser = access_list)]
    allow: Vec<AccessList>,
    /// Put process time before await time, as Ganesha 1.x did against its own description
    #[arg(long)]
    old_order: bool,
}

#[derive(Clone, Debug)]
struct AccessList(Vec<Entry>);

fn access_list(text: &str) -> Result<AccessList, String> {
    match parse_list(text) {
        Ok(entries) if entries.is_empty() => Err("the list is empty".to_owned()),
        parsed => parsed.map(AccessList).map_err(|error| format!("{error:#}")),
    }
}

/// A bare name is more likely a log that came after the flag.
fn listening_endpoint(text: &str) -> anyhow::Result<Endpoint> {
    let is_plain = |host: &str| host == "localhost" || host.parse::<IpAddr>().is_ok();
    let is_clear = |it: &Endpoint| it.port.is_some() || it.host.as_deref().is_some_and(is_plain);
    let endpoint = text.parse();
    ensure!(
        endpoint.as_ref().map_or(text.contains(':'), is_clear),
        "expected ADDR:PORT, such as 127.0.0.1:10401; a log goes before this flag"
    );
    endpoint
}

impl ExporterArgs {
    /// The listener, and what to tell the operator once it runs.
    fn listen(&self, board: &Arc<Board>) -> anyhow::Result<(Listener, String)> {
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let configured = config.access.iter().map(|(place, entry)| (place.as_str(), entry));
        let allowed = self.allow.iter().flat_map(|list| &list.0).map(|entry| ("--allow", entry));
        let mut gate = Gate::new(Resolver::SYSTEM);
        for (place, entry) in configured.chain(allowed) {
            gate.allow(entry).unwrap_or_else(|cause| tell(format_args!("{place}: {cause}")));
        }
        let endpoint = self.stat_exporter.clone().flatten().unwrap_or_default();
        let socket = endpoint.listen(config.port.unwrap_or(stat::PORT), gate.has_list())?;
        let clients = if gate.has_list() { "the access list" } else { "loopback clients only" };
        let news = format!("stat exporter listening on {} for {clients}", socket.local_addr()?);
        let order = if self.old_order { Order::ProcessFirst } else { Order::WaitFirst };
        let (protocol, board) = (Box::new(Exporter { order }), Arc::clone(board));
        let service = Service { protocol, gate, board, limits: Limits::default() };
        Ok((Listener::new(socket, service)?, news))
    }
}

pub(super) fn serve(args: &ServeArgs) -> anyhow::Result<ExitCode> {
    let board = Arc::default();
    let listeners = [args.exporter.listen(&board)?];
    let Logs { paths, reading } = &args.logs;
    let begin = if args.from_end { Begin::AtEnd } else { Begin::AtStart };
    let (options, figures) = (reading.pairing(), Figures::default());
    let live = Live::new(paths, begin, options, &reading.selection, figures, now_ns())?;

    let mut threads: Vec<JoinHandle<io::Error>> = Vec::new();
    for (listener, news) in listeners {
        tell(news);
        threads.push(thread::Builder::new().name("listen".into()).spawn(|| listener.run())?);
    }
    let mut feed = Feed::after_backlog(live)?;
    loop {
        let health = Health { skipped_lines: feed.skipped_lines(), ..Health::default() };
        let code = args.logs.exit_code(&health);
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
        if let Some(ended) = threads.iter().position(JoinHandle::is_finished) {
            let error = threads.remove(ended).join().unwrap_or_else(|it| panic::resume_unwind(it));
            return Err(error).context("cannot wait for clients");
        }
        feed.turn(&board)?;
    }
}
