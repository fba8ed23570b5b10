//! `serve`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, panic};

use anyhow::{Context, ensure};
use arm_read::input::follow::Begin;
use arm_read::pairing::Health;
use clap::Args;

use super::reading::Logs;
use crate::live::{Live, now_ns};
use crate::serve::access::entry::{Entry, parse_list};
use crate::serve::access::{Gate, Resolver};
use crate::serve::board::Board;
use crate::serve::endpoint::Endpoint;
use crate::serve::feed::Feed;
use crate::serve::listener::{Limits, Listener, Service};
use crate::serve::metrics::http::Http;
use crate::serve::metrics::{self, Metrics};
use crate::serve::stat::config::Config;
use crate::serve::stat::reply::Order;
use crate::serve::stat::{self, Exporter};
use crate::serve::{Figures, tell};

const LOOPBACK: &str = "127.0.0.0/8,::1";

#[derive(Clone, Debug, Args)]
pub(super) struct ServeArgs {
    #[command(flatten)]
    exporter: ExporterArgs,
    #[command(flatten)]
    metrics: MetricsArgs,
    /// Serve only these clients, and for /metrics also loopback:
    /// localhost,10.0.0.7,10.1.0.0/16,node[1-4],*.example.org (repeatable)
    #[arg(long, value_name = "LIST", value_parser = access_list)]
    allow: Vec<AccessList>,
    /// Leave out what the files already hold
    #[arg(long)]
    from_end: bool,
    #[command(flatten)]
    logs: Logs,
}

#[derive(Clone, Debug, Args)]
struct ExporterArgs {
    /// Where to answer NFS-Ganesha's stat exporter protocol, which is what is served without
    /// --metrics; either part may be left out [default: port 10401 on 127.0.0.1, or on all
    /// addresses if there is an access list]
    #[arg(long, value_name = "ADDR:PORT", value_parser = listening_endpoint)]
    stat_exporter: Option<Option<Endpoint>>,
    /// Take Access and Port from the STAT_EXPORTER block of this Ganesha configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Put process time before await time, as Ganesha 1.x did against its own description
    #[arg(long)]
    old_order: bool,
}

#[derive(Clone, Debug, Args)]
struct MetricsArgs {
    /// Where to serve /metrics for Prometheus; either part may be left out
    /// [default: port 10402 on 127.0.0.1, or on all addresses with --allow]
    #[arg(long, value_name = "ADDR:PORT", value_parser = listening_endpoint)]
    metrics: Option<Option<Endpoint>>,
    /// Split the metrics by labels, or by host, pid, thread, run or status
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', requires = "metrics")]
    by: Vec<String>,
    /// The most combinations of a class and its labels; the labels of further ones are "other"
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "metrics")]
    max_label_sets: usize,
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

/// A gate for `entries`, each after the place that gave it.
fn gate<'a>(entries: impl Iterator<Item = (&'a str, &'a Entry)>) -> Gate {
    let mut gate = Gate::new(Resolver::SYSTEM);
    for (place, entry) in entries {
        gate.allow(entry).unwrap_or_else(|cause| tell(format_args!("{place}: {cause}")));
    }
    gate
}

impl ExporterArgs {
    fn is_given(&self) -> bool {
        self.stat_exporter.is_some() || self.config.is_some() || self.old_order
    }

    /// The listener, and what to tell the operator once it runs.
    fn listen(&self, allowed: &[Entry], board: &Arc<Board>) -> anyhow::Result<(Listener, String)> {
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let configured = config.access.iter().map(|(place, entry)| (place.as_str(), entry));
        let gate = gate(configured.chain(allowed.iter().map(|entry| ("--allow", entry))));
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

impl MetricsArgs {
    /// The listener, and what to tell the operator once it runs.
    fn listen(&self, allowed: &[Entry], board: &Arc<Board>) -> anyhow::Result<(Listener, String)> {
        let endpoint = self.metrics.clone().flatten().unwrap_or_default();
        let socket = endpoint.listen(metrics::PORT, !allowed.is_empty())?;
        let address = socket.local_addr()?;
        let (networks, clients) = match allowed {
            [] if address.ip().is_loopback() => (LOOPBACK, "loopback clients only"),
            [] => ("0.0.0.0/0,::/0", "all clients"),
            _ => (LOOPBACK, "loopback and the access list"),
        };
        let networks = parse_list(networks)?;
        let gate = gate(networks.iter().chain(allowed).map(|entry| ("--allow", entry)));
        let (protocol, board) = (Box::new(Http::default()), Arc::clone(board));
        let service = Service { protocol, gate, board, limits: Limits::default() };
        let news = format!("/metrics listening on {address} for {clients}");
        Ok((Listener::new(socket, service)?, news))
    }
}

pub(super) fn serve(args: &ServeArgs) -> anyhow::Result<ExitCode> {
    let (board, mut figures, mut listeners) = (Arc::default(), Figures::default(), Vec::new());
    let allowed = Vec::from_iter(args.allow.iter().flat_map(|list| &list.0).cloned());
    let MetricsArgs { metrics, by, max_label_sets } = &args.metrics;
    // Every series has its transaction's name anyway.
    let by = by.iter().map(|key| key.trim().to_owned()).filter(|key| key != "transaction");
    let by = Vec::from_iter(by);
    if args.exporter.is_given() || metrics.is_none() {
        listeners.push(args.exporter.listen(&allowed, &board)?);
    }
    if metrics.is_some() {
        figures.metrics = Some(Metrics::new(&by, *max_label_sets)?);
        listeners.push(args.metrics.listen(&allowed, &board)?);
    }
    let Logs { paths, reading } = &args.logs;
    let begin = if args.from_end { Begin::AtEnd } else { Begin::AtStart };
    let live = Live::new(paths, begin, reading.pairing(), &reading.selection, figures, now_ns())?;

    let mut threads: Vec<JoinHandle<io::Error>> = Vec::new();
    for (listener, news) in listeners {
        tell(news);
        threads.push(thread::Builder::new().name("listen".into()).spawn(|| listener.run())?);
    }
    let mut feed = Feed::after_backlog(live, begin, &by)?;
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
