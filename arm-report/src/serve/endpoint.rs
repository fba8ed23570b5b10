//! An address and a port as users write them, where either may be left out.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;

use anyhow::{Context, ensure};

/// Room for a burst of clients to wait until they are accepted.
const BACKLOG: i32 = 1024;

const EXPECTED: &str = "expected HOST:PORT, such as 127.0.0.1:10401";

/// `HOST:PORT`, `[::1]:PORT`, `HOST`, `::1`, `:PORT` or `PORT`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Endpoint {
    /// A name or an address, without brackets.
    pub host: Option<String>,
    /// 0 lets the system choose one to listen on.
    pub port: Option<u16>,
}

impl FromStr for Endpoint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        ensure!(!text.is_empty(), EXPECTED);
        let (host, port) = match text.rsplit_once(':') {
            _ if text.parse::<Ipv6Addr>().is_ok() || text.ends_with(']') => (text, None),
            Some((host, port)) => (host, Some(port)),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => ("", Some(text)),
            None => (text, None),
        };
        let host = host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host);
        ensure!(!host.contains(['/', '[', ']']), EXPECTED);
        let port = port.map(parse_port).transpose()?;
        Ok(Self { host: (!host.is_empty()).then(|| host.to_owned()), port })
    }
}

/// A port's number.
pub(super) fn parse_port(text: &str) -> anyhow::Result<u16> {
    text.trim().parse().ok().with_context(|| format!("{text:?} is no port from 0 to 65535"))
}

impl Endpoint {
    /// The addresses to try in turn. With no host, these are loopback, or all if `is_public`.
    pub fn addresses(&self, usual_port: u16, is_public: bool) -> anyhow::Result<Vec<SocketAddr>> {
        let port = self.port.unwrap_or(usual_port);
        let at = |address: IpAddr| SocketAddr::new(address, port);
        let Some(host) = &self.host else {
            return Ok(match is_public {
                // The first takes IPv4 too. The second is for a machine without IPv6.
                true => vec![at(Ipv6Addr::UNSPECIFIED.into()), at(Ipv4Addr::UNSPECIFIED.into())],
                false => vec![at(Ipv4Addr::LOCALHOST.into())],
            });
        };
        let found = (host.as_str(), port).to_socket_addrs();
        let mut addresses = Vec::from_iter(found.with_context(|| format!("cannot find {host}"))?);
        // The protocol's old clients know only IPv4.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        Ok(addresses)
    }

    /// Listens on the first of [`Self::addresses`] that can be had.
    pub(crate) fn listen(&self, usual_port: u16, is_public: bool) -> anyhow::Result<TcpListener> {
        let addresses = self.addresses(usual_port, is_public)?;
        let first = addresses.first().context("the name has no address")?;
        let socket =
            TcpListener::bind(&*addresses).with_context(|| format!("cannot listen on {first}"))?;
        rustix::net::listen(&socket, BACKLOG)?;
        Ok(socket)
    }
}
